/* Makes a build compile everything again. The build system cannot see that the flags have changed, because they are
 * added behind its back. */
#pragma once

#include "base/warnings.h"
#include "optimize/build.h"

/* Like pg_build_run, after the build `last`. While the build runs, the sources that `last` compiled have the present as
 * their time of modification. Afterwards they get their own back. If some belong to another user, what `last` made
 * is dated back instead. What cargo compiled in `last` is deleted, as are other Rust libraries. `last` must be a build
 * that succeeded, but need not be the latest. */
struct pg_error *pg_rebuild(const struct pg_jobs *jobs, const char *const *argv, const struct pg_build_flags *flags,
                            const struct pg_build *last, struct pg_build *ret);

/* Warns of the object files that `last` made and `build` left as they were, because those lack its flags. */
void pg_judge_rebuild(const struct pg_build *last, const struct pg_build *build, pg_warnings *warnings);

/* Whether the object lies under the working directory, or under one that the build writes to. Objects elsewhere are the
 * system's or a third party's, and the build never compiles those. */
bool pg_is_in_project(const struct pg_build *build, const char *path);

/* Judges a project's own build. It is an error if it compiled less than it took from earlier builds, since only what it
 * compiled will be compiled again. A smaller leftover gets a warning, as does a build without optimisation. */
struct pg_error *pg_judge_first_build(const struct pg_build *build, pg_warnings *warnings);
