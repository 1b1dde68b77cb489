/* How well the profile of a pass fits the binaries that the pass made. */
#pragma once

#include "optimize/reuse/state.h"

/* The shares are of the pass's own profile. */
struct pg_profile_fit {
    pg_words binaries;  /* those with debug information; without any, nothing could be checked */
    double applies;     /* without clang's own matching of stale profiles */
    double refreshable; /* what would apply after refreshing */
    double changed;     /* in functions whose probes or names have changed, of which clang salvages much */
    double unverified;  /* in functions that have lost their probes */
};

/* Replaces what the result held. It is an error if much of the hot code was compiled without the flags. */
struct pg_error *pg_measure_fit(struct pg_reuse_state *state, struct pg_profile_fit *ret);

/* Makes a private copy of the committed profile that fits the binaries. */
struct pg_error *pg_refresh_copy(struct pg_reuse_state *state, const pg_words *binaries, struct pg_plan *ret);
