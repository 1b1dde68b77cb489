/* What a check finds. The weights of a profile are those of worth.h, so that a share predicts one of the gain. */
#pragma once

#include "base/warnings.h"
#include "check/profile_use.h"

enum pg_loss_cause {
    PG_LOSS_ABSENT,    /* the binary has no such function */
    PG_LOSS_SUFFIX,    /* it has, but with another unique suffix */
    PG_LOSS_HASH,      /* or with another hash in its Rust name */
    PG_LOSS_SIGNATURE, /* or with other parameters or template arguments */
    PG_LOSS_NO_PROBES, /* the profile needs pseudo-probes, and the function has none */
    PG_LOSS_CHECKSUM,
    PG_LOSS_SHIFT,
    PG_LOSS_CALL_SITE, /* a callee that was inlined is now called from elsewhere in the function */
    PG_LOSS_LAYOUT,    /* the addresses or blocks of a layout are not the binary's */
    PG_LOSS_CAUSES,
};

/* Includes the weight of inlined callees that the compiler can no longer reach. */
struct pg_loss {
    const struct pg_node *node; /* one of the function's */
    uint64_t weight;
    enum pg_loss_cause cause; /* of most of it */
    uint32_t line;            /* for PG_LOSS_SHIFT, the first offset that has moved, and how far */
    int32_t shift;
    uint32_t new_name; /* an id of the profile's names, if the function is in the build under that name; or 0 */
};

struct pg_check {
    struct pg_profile profile;     /* for a layout, it only names the functions */
    uint64_t samples;              /* the sum of the counts of its lines, or the weight of a layout */
    const char *unit;              /* of `samples` */
    bool is_layout;                /* the file is for BOLT or Propeller */
    PG_VEC(struct pg_loss) losses; /* one for each function, worst first */
    uint64_t weight, applied, lost[PG_LOSS_CAUSES];
    uint64_t salvaged;                 /* the part of `applied` that clang finds by its own stale matching */
    uint64_t refreshable;              /* what refreshing the profile would keep */
    PG_VEC(enum pg_use_evidence) uses; /* for each binary, unless the file is a layout */
    pg_warnings warnings;
};
