/* Where the samples of the build for sampling lie, and what that means for the build with the profile. */
#pragma once

#include "optimize/state.h"

/* A compilation unit with samples. */
struct pg_hot_unit {
    const char *source;        /* NULL if it cannot be found */
    const char *name;          /* for messages */
    enum pg_compiler compiler; /* unknown without a source */
    double share;              /* of the work in the sampled binaries */
};

typedef PG_VEC(struct pg_hot_unit) pg_hot_units;

/* Reads the training's recording while the tree holds the build for sampling. It lists the hot units of the project's
 * own C and C++ code. It also records each test that is not a training workload, and fills in the test's `untrained`.
 */
struct pg_error *pg_find_coverage(struct pg_optimize_state *state, pg_hot_units *ret);

/* An error if the last build compiled much of the hot code out of profgen's sight, so that it got no flags. */
struct pg_error *pg_judge_hot_units(const struct pg_optimize_state *state, const pg_hot_units *units);

/* After the build with the profile: warns if much of the hot code came from a compiler that cannot read the profile. */
void pg_warn_of_other_compiler(const struct pg_optimize_state *state, const pg_hot_units *units);

/* While the tree holds the build for sampling: appends the sources that only unsampled programs and libraries use. A
 * profile knows functions by name, so those would get the counts of a sampled program's `main`. It also appends the
 * outputs of unsampled.h. */
struct pg_error *pg_find_unsampled_sources(const struct pg_optimize_state *state, pg_words *ret);
