/* How much of a profile still applies to a build. The weight of a profile is the sum of the counts of its lines. */
#pragma once

#include "base/warnings.h"
#include "check/facts.h"
#include "check/profile_use.h"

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

struct pg_check_request {
    const char *profile;
    const char *const *binaries; /* at least one; a function may be in any of them */
    size_t binary_count;
    struct pg_binary_options binary_options;
    unsigned threads;
};

struct pg_check {
    struct pg_profile profile;
    PG_VEC(struct pg_loss) losses; /* one for each function, worst first */
    uint64_t weight, applied, lost[PG_LOSS_CAUSES];
    PG_VEC(enum pg_use_evidence) uses; /* for each binary */
    pg_warnings warnings;
};

/* Fills a zeroed result. Release it after a failure too. */
struct pg_error *pg_check_profile(const struct pg_check_request *request, struct pg_check *ret);
void pg_check_deinit(struct pg_check *check);
