/* Checks a profile against a build that strips its binaries, by the copies that the hook took before the stripping. */
#pragma once

#include "check/check.h"
#include "optimize/build.h"

/* Puts the build's copy of a binary in a file whose descriptor starts as -1, and stays so if there is no copy. */
struct pg_error *pg_open_unstripped(const struct pg_build *build, const char *binary, struct pg_memory_file *ret);

/* Like pg_check_profile, with its copy in the place of each binary that the build stripped. There are copies only if
 * the build's flags had `saves_unstripped`. */
struct pg_error *pg_check_build(const struct pg_build *build, const struct pg_check_request *request,
                                struct pg_check *ret);
