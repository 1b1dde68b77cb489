/* Chooses among candidates, which are builds from one recording that differ in their tunings.
 *
 * The table in convert/compiler_flags.h lists the candidates for each compiler and effort. Their winner may then meet
 * itself with ThinLTO, and with ThinLTO and contexts. A candidate that fails to build or runs wrong is dropped. If that
 * leaves none, the last resort is a build without tunings. */
#pragma once

#include "optimize/search/optimized.h"

/* Takes the steps that build with the profile and check the build. Afterwards the tree holds the winner's build, which
 * has been verified, and the result has its recipe and its flags. If no candidate is left, the error is the last one's,
 * and `build_has_failed` tells whether another recipe may do better. */
struct pg_error *pg_search(struct pg_optimize_state *state, struct pg_training_outcome *training);

/* Whether the search may try contexts beside this flat recipe, so that the training must record stacks. */
bool pg_search_wants_stacks(const struct pg_optimize_state *state, const struct pg_recipe *recipe);
