/* The flags of a pass, for every release of each compiler that can read the profile. */
#pragma once

#include "optimize/reuse/state.h"

/* Writes the private copies of a profile, which for GCC come in each version of its format. */
struct pg_error *pg_keep_profile(struct pg_reuse_state *state, struct pg_str bytes, uint64_t *hash);

/* Fills zeroed flags for the state's pass. The strings are allocated in the arena. */
void pg_pass_flags(struct pg_reuse_state *state, struct pg_arena *arena, struct pg_build_flags *ret);
