/* What the later steps need to know about a profile with full contexts, gathered in one parallel pass. */
#pragma once

#include "base/groups.h"
#include "base/sort.h"
#include "counters/counter_set.h"
#include "profgen/context/list.h"
#include "profile/summary.h"

struct pg_context_survey {
    struct pg_summary summary;
    uint64_t context_count; /* of the nodes that have samples */

    /* For each name but 0, the positions in the list of that function's nodes with samples: from the shallowest to the
     * deepest, and otherwise in the order of the list. */
    struct pg_groups by_name;

    /* The calls between functions, summed over all contexts, from the caller's name to the callee's. Every function
     * with a node is a callee at least once; the root's name is 0. */
    struct pg_counter_set calls;
};

/* Fills a zeroed survey. It changes no count. */
void pg_survey_contexts(struct pg_context_survey *survey, struct pg_profile *profile,
                        const struct pg_context_list *list, unsigned threads);
void pg_context_survey_deinit(struct pg_context_survey *survey);

/* How often a context was called from its caller, both of which have samples. */
uint64_t pg_call_count(const struct pg_profile *profile, const struct pg_node *callee);
