/* How alike two profiles are, by the measures of llvm-profdata overlap. */
#pragma once

#include "profile/profile.h"

/* The indexes of the arrays below that have one element for each profile. */
enum { PG_BASE, PG_TEST };

/* A function with its inlinees, or a full context. Its samples are the sum of the counts of its lines. */
struct pg_overlap_function {
    const struct pg_node *nodes[2]; /* NULL where it is absent */
    double shares[2];               /* its samples, as a fraction of its profile's */
    double similarity;              /* 1 if its share, and the spread over its lines, are equal in both profiles */
    double loss; /* how much it lowers the profiles' similarity, which is 1 minus the sum of all losses */
};

/* Release it with PG_AUTO_FREE, which frees its first member. */
struct pg_overlap {
    PG_VEC(struct pg_overlap_function) functions; /* by descending loss */
    double similarity;                            /* from 0 to 1; 0 if a profile has no samples */
    double sample_overlap; /* compares counts and not shares, so it also falls if one profile has fewer samples */
    uint64_t samples[2], unique_functions[2], common_functions;
};

/* Fills a zeroed result, which points into the profiles. They must have passed pg_kinds_check. If one has MD5 names,
 * the other's names are replaced by their MD5s. Fails only for a profile that is deeper than PG_MAX_DEPTH. */
struct pg_error *pg_overlap_of(struct pg_profile *base, struct pg_profile *test, unsigned threads,
                               struct pg_overlap *ret);
