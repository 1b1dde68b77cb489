/* Judging a build that has no pseudo-probes against a profile by probes.
 *
 * Under "-mllvm -sample-profile-remove-probe", clang 22 drops the probes and their checksums once it has applied the
 * profile. Only the calls that it inlined because of the profile keep their indexes, in their discriminators. Such a
 * build must be told from one that never had probes, and therefore ignored the profile. */
#pragma once

#include "check/llvm_stats.h"
#include "refresh/match.h"

/* A zeroed struct is for a build that has all its probes. */
struct pg_removed_probes {
    bool were_removed;             /* from some binary */
    struct pg_staleness staleness; /* as clang found it, in those binaries */
    bool lacks_staleness;          /* one of them does not say */
};

/* Adds what a binary shows. `seems_optimized` is whether it shows signs of having been built with some profile. */
struct pg_error *pg_removed_probes_add(struct pg_removed_probes *removed, struct pg_binary *binary,
                                       struct pg_binary_traits traits, bool seems_optimized);

/* Whether the inlined calls of a paired function without probes have other indexes than the profile's. */
bool pg_has_other_call_probes(const struct pg_profile_match *match, uint32_t function);
