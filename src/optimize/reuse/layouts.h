/* Applies the layout that optimize stored beside a profile, as far as it still fits. A layout that does not is left out
 * with a warning, and the build with the profile stands. */
#pragma once

#include "optimize/reuse/state.h"

/* Checks that the recipe's tool and files are there, and adds the files to the history's `committed`. */
struct pg_error *pg_find_layout(struct pg_reuse_state *state);

/* The binaries must have maps of their blocks. Makes private copies of Propeller's files without the functions that
 * have changed, and gives their hash, or 0 if too little is left. */
struct pg_error *pg_fit_propeller(struct pg_reuse_state *state, const pg_words *binaries, uint64_t *ret);

/* Rewrites the binaries that have a layout and are not yet finished, and strips all as the project would have. */
struct pg_error *pg_apply_bolt(struct pg_reuse_state *state);

/* The share of a profile that BOLT used, from what it printed. */
double pg_bolt_fit(struct pg_str report);
