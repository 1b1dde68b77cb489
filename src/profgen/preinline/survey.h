/* What the later steps need to know about a profile with full contexts, gathered in one parallel pass by function. */
#pragma once

#include "base/groups.h"
#include "base/sort.h"
#include "profgen/context/list.h"
#include "profile/summary.h"

struct pg_context_survey {
    struct pg_summary summary;
    uint64_t context_count; /* of the nodes that have samples */

    /* For each name, the positions in the list of that function's nodes. The first `sampled_counts[name]` are those
     * with samples, from the shallowest to the deepest, and otherwise in the order of the list. The rest are stale. */
    struct pg_groups by_name;
    uint32_t *sampled_counts;

    /* The calls between functions, summed over all contexts, in no particular order. A key is the names of the caller
     * and the callee, packed. Every function with a node is a callee at least once; the root's name is 0. */
    pg_keyeds calls;
};

/* Fills a zeroed survey. It changes no count. */
void pg_survey_contexts(struct pg_context_survey *survey, struct pg_profile *profile,
                        const struct pg_context_list *list, unsigned threads);
void pg_context_survey_deinit(struct pg_context_survey *survey);

static inline struct pg_group pg_sampled_contexts(const struct pg_context_survey *survey, uint32_t name)
{
    return (struct pg_group){pg_group_of(&survey->by_name, name).items, survey->sampled_counts[name]};
}

/* How often a context was called from its caller, both of which have samples. */
uint64_t pg_call_count(const struct pg_profile *profile, const struct pg_node *callee);
