/* Makes the builds with the profile that one training allows, and checks that the profile fits them. */
#pragma once

#include "optimize/coverage.h"

/* What all those builds share. Start with a zeroed one. */
struct pg_training_outcome {
    pg_hot_units hot_units;
    pg_words excluded; /* as in pg_build_flags */
    bool sampling_changed_nothing;
    const char *made_by_workload; /* NULL, or a sampled binary that the workload makes */

    /* Both are empty unless the recording has been converted in both ways. */
    pg_buffer flat_profile, context_profile;
    bool has_context_profile_in_place;
};

void pg_training_outcome_deinit(struct pg_training_outcome *outcome);

/* Converts the recording, while the tree holds the build for sampling. If it has stacks that the result's kind of
 * profile does not need, this also prepares a profile with contexts. */
struct pg_error *pg_study_training(struct pg_optimize_state *state, struct pg_training_outcome *ret);

/* Builds the project with the profile, and makes the recipe and its flags those of the result. */
struct pg_error *pg_build_optimized(struct pg_optimize_state *state, struct pg_training_outcome *training,
                                    const struct pg_recipe *recipe);

/* Fills in the share of the profile that applies to the build in the tree, and warns if that is low. */
struct pg_error *pg_check_fit(struct pg_optimize_state *state);
