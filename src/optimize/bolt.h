/* Rewrites the sampled binaries with BOLT, and strips the result as the project would have. */
#pragma once

#include "optimize/bolt_tools.h"
#include "optimize/state.h"

/* An error if it is plain from the project's finished binaries, in `finished`, that BOLT's output cannot replace them.
 */
struct pg_error *pg_bolt_check(const struct pg_optimize_state *state, const struct pg_stash *finished);

/* The tree must hold an unstripped build for BOLT, and the recording must be of that build. Each binary keeps its mode,
 * owner and hard links, and ends up stripped as far as its copy in `finished` is. After an error, the tree must be
 * built again. */
struct pg_error *pg_bolt_apply(const struct pg_optimize_state *state, const char *recording,
                               const struct pg_stash *finished);
