/* How much of a profile still applies to a build. The weight of a profile is the sum of its body counts. */
#pragma once

#include "check/facts.h"

enum pg_loss_cause {
    PG_LOSS_ABSENT,    /* the binary has no such function */
    PG_LOSS_SUFFIX,    /* it has, but with another unique suffix */
    PG_LOSS_NO_PROBES, /* the profile needs pseudo-probes, and the function has none */
    PG_LOSS_CHECKSUM,
    PG_LOSS_SHIFT,
    PG_LOSS_CALL_SITE, /* a callee that was inlined is now called from elsewhere in the function */
    PG_LOSS_CAUSES,
};

/* Includes the weight of inlined callees that the compiler can no longer reach. */
struct pg_loss {
    const struct pg_node *node; /* one of the function's */
    uint64_t weight;
    enum pg_loss_cause cause; /* of most of it */
    uint32_t line;            /* for PG_LOSS_SHIFT, the first offset that has moved, and how far */
    int32_t shift;
};

/* Release it with PG_AUTO_FREE, which frees its first member. */
struct pg_check {
    PG_VEC(struct pg_loss) losses; /* one for each function, worst first */
    uint64_t weight, applied, lost[PG_LOSS_CAUSES];
};

/* Fills a zeroed result. */
struct pg_error *pg_check_profile(struct pg_profile *profile, struct pg_binary *binary,
                                  const struct pg_facts_options *options, struct pg_check *ret);
