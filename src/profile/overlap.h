/* How alike two profiles are, by the measures of llvm-profdata overlap. */
#pragma once

#include "profile/profile.h"

enum { PG_BASE, PG_TEST };

/* A function with its inlinees, or a full context. Samples are sums of line counts. */
struct pg_overlap_function {
    const struct pg_node *nodes[2]; /* NULL where it is absent */
    double shares[2];               /* of its profile's samples */
    double similarity;
    double loss; /* its part of what the profiles' similarity lacks of 1 */
};

struct pg_overlap {
    PG_VEC(struct pg_overlap_function) functions; /* by descending loss; first, for PG_AUTO_FREE */
    double similarity;                            /* 0 if a profile has no samples */
    double sample_overlap;                        /* unlike the similarity, it falls if one profile is thinner */
    uint64_t samples[2], unique_functions[2], common_functions;
};

/* The profiles are of one kind. If one has MD5 names, the other's are replaced by theirs. */
struct pg_error *pg_overlap_of(struct pg_profile *base, struct pg_profile *test, struct pg_overlap *ret);
