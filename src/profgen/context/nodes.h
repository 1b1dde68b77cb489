/* Making a profile's nodes from a trie of named contexts, on several threads. */
#pragma once

#include "counters/counters.h"
#include "profgen/context/list.h"
#include "profile/builder.h"

/* A node whose counts are to be filled in. */
struct pg_node_draft {
    struct pg_node *node;           /* has its name, its site and its finished children, but no parent yet */
    uint32_t context;               /* its id in the trie; 0 for the root */
    const uint32_t *child_contexts; /* in the order of the node's children */
    struct pg_profile *part;        /* stands for the profile in calls of profile/profile.h */
    struct pg_builder *builder;     /* NULL unless the node has very many children */
    unsigned worker;
};

/* Called once for each node, after it has been called for all of that node's children. It may change the node, and
 * those counts of its children that need no more room. It must not keep the node's address, and must add no child. */
typedef void pg_node_filler(void *context, const struct pg_node_draft *draft);

/* For a filler: adds a child's count to the line at its site, to the call of it there, and to the node's total. The
 * node's lines and calls may be out of order from then on, until the filler returns. */
void pg_draft_add_inlined_call(const struct pg_node_draft *draft, const struct pg_node *callee, uint64_t count);

/* Gives a profile that has no nodes yet one for each of the counters' named contexts, and lists them in the zeroed
 * `list`. */
void pg_build_context_nodes(struct pg_profile *profile, const struct pg_counters *counters, unsigned threads,
                            pg_node_filler *fill, void *context, struct pg_context_list *list);
