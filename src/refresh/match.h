/* Where each function, line and call of a profile is in a new build. refresh.h rewrites the profile by this match, and
 * src/check tells from it what a compiler would make of the profile as it is.
 *
 *     profile ─ profile_shapes.h ─▶ shapes ─┐
 *                                           ├─ pairing.h ─▶ pairs of functions ─ align.h ─▶ new places
 *     binaries ─ build_shapes.h ──▶ shapes ─┘
 */
#pragma once

#include "refresh/build_shapes.h"
#include "refresh/pairing.h"
#include "refresh/target.h"

struct pg_function_match {
    bool is_changed; /* some of its lines, probes or calls have moved or are gone, or it has a new checksum */
    int likeness;    /* of a changed function to what it was, in percent */
};

/* A zeroed struct is empty. It may not be moved once it is filled. */
struct pg_profile_match {
    const struct pg_profile *profile;
    struct pg_shapes profiled;
    struct pg_built_program built;
    struct pg_pairing pairing;
    struct pg_function_match *functions; /* by the profile's name ids */
    pg_spot *spots;                      /* the new spot of each feature of a changed function */
};

/* Release the match after a failure too. The profile may not change while the match is in use. */
struct pg_error *pg_match_init(struct pg_profile_match *match, struct pg_profile *profile,
                               const pg_target_build *target, unsigned threads);

/* The same for a match whose `built` the caller has filled. */
void pg_match_init_built(struct pg_profile_match *match, struct pg_profile *profile, unsigned threads);

void pg_match_deinit(struct pg_profile_match *match);

static inline struct pg_pair pg_match_pair(const struct pg_profile_match *match, uint32_t function)
{
    return match->pairing.pairs[function];
}

/* These take a node whose function has a partner. */

/* The new location of one of its lines or, unless `callee` is 0, of one of its inlinees. False if that is gone. */
bool pg_match_location(const struct pg_profile_match *match, const struct pg_node *node, pg_location location,
                       uint32_t callee, pg_location *ret);

/* Whether the build has other probes than the node counts. */
bool pg_match_has_other_checksum(const struct pg_profile_match *match, const struct pg_node *node);

/* The checksum that goes with the new locations. It stays the old one if the build does not show its probes. */
uint64_t pg_match_checksum(const struct pg_profile_match *match, const struct pg_node *node);
