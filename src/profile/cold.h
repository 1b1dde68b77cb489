/* Making a profile smaller by merging or dropping the contexts that have few samples. */
#pragma once

#include "profile/profile.h"

struct pg_cold_options {
    uint64_t threshold;   /* a context whose total is below it is cold */
    bool merge;           /* add each cold context to the context of its innermost frames */
    uint64_t kept_frames; /* how many frames that is; at least 1 */
    bool trim;            /* drop the cold contexts or, when merging, the new ones that are still cold */
    bool only_bases;      /* leave alone every context that has a caller */
};

struct pg_cold_losses {
    uint64_t counts;    /* the sum of the dropped lines */
    uint64_t conflicts; /* contexts whose probe checksum differs from that of the context that they would join */
};

/* Does nothing unless `merge` or `trim` is set. In a profile without full contexts there is nothing to merge, and
 * `trim` drops the cold functions with their inlinees. */
struct pg_cold_losses pg_profile_reduce_cold_contexts(struct pg_profile *profile,
                                                      const struct pg_cold_options *options);
