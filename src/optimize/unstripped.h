/* Checks a profile against a build that strips its binaries, by the copies that the hook took before the stripping. */
#pragma once

#include "check/check.h"
#include "optimize/build.h"

/* Like pg_check_profile, with its copy in the place of each binary that the build stripped. There are copies only if
 * the build's flags had `saves_unstripped`. */
struct pg_error *pg_check_build(const struct pg_build *build, const struct pg_check_request *request,
                                struct pg_check *ret);
