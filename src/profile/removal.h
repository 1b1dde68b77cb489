/* Taking functions out of a profile, wherever they occur in it. */
#pragma once

#include "profile/profile.h"

struct pg_removal {
    void *context;

    /* `caller` is the node that the function is inlined into or is a context of, or NULL at the top level. */
    bool (*removes_node)(void *context, const struct pg_node *caller, const struct pg_node *node);
    bool (*removes_call_target)(void *context, const struct pg_node *caller, uint32_t name); /* may be NULL */

    /* Moves the inlinees and contexts below a removed node to the top level, where they add to their functions.
     * Otherwise inlinees go with their caller, and full contexts stay where they are. */
    bool moves_callees;
};

/* Lowers the totals of the callers too. Returns the sum of the counts of the removed lines. A removed call target
 * leaves the count of its line as it is. */
uint64_t pg_profile_remove(struct pg_profile *profile, const struct pg_removal *removal);
