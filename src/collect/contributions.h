/* What each recording of a conversion contributed. In the sums of many recordings, one that adds nothing or is of
 * another build would go unnoticed. */
#pragma once

#include "base/warnings.h"
#include "collect/tracked.h"

/* What one recording gave to one entry of the tracked list. */
struct pg_contribution {
    size_t entry;
    uint64_t used;
    struct pg_walk_stats spot_checks;
};

struct pg_contributor {
    char *name;
    uint64_t samples; /* of the chosen event and processes */
    PG_VEC(struct pg_contribution) contributions;
};

typedef PG_VEC(struct pg_contributor) pg_contributors;

/* Call this after each recording. It fails only if debug information cannot be read. */
struct pg_error *pg_contributors_add(pg_contributors *contributors, struct pg_tracked_list *list, const char *name,
                                     uint64_t samples);

/* Once the list is finished, and only if some recording contributed: warns of each one that did not, and fails if one
 * is of another build than the rest. `trust_builds` omits that second check. */
struct pg_error *pg_contributors_review(const pg_contributors *contributors, const struct pg_tracked_list *list,
                                        bool trust_builds, pg_warnings *warnings);

void pg_contributors_deinit(pg_contributors *contributors);
