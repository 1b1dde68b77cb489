/* What clang recovers of a stale profile by itself. By default it does so only for a profile by probes; gcc and rustc
 * recover nothing.
 *
 * Where a function has another checksum, clang pairs up its calls, and moves every other probe as far as the nearer of
 * the paired calls around it. Later releases also follow a call to a function that has another name, unless that
 * function is small or has changed too much. */
#pragma once

#include "refresh/match.h"

/* A zeroed struct salvages nothing. */
struct pg_salvage {
    bool *follows_name; /* by the profile's name ids, or NULL */
    bool *finds_probe;  /* by the profile's features, for functions with another checksum; or NULL */
};

/* The release of clang is that of the binaries. If they do not state one, it is taken to be recent. */
struct pg_error *pg_salvage_init(struct pg_salvage *salvage, const struct pg_profile_match *match,
                                 const pg_target_build *target);
void pg_salvage_deinit(struct pg_salvage *salvage);

static inline bool pg_salvages_name(const struct pg_salvage *salvage, uint32_t function)
{
    return salvage->follows_name && salvage->follows_name[function];
}

/* For a line or, unless `callee` is 0, an inlinee of a function with another checksum. */
bool pg_salvages_probe(const struct pg_salvage *salvage, const struct pg_profile_match *match, uint32_t function,
                       pg_location location, uint32_t callee);
