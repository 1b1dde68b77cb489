/* The nodes of a profile as a list, parents first, made on several threads.
 *
 * A tree of full contexts is lopsided, and often hangs from a single function, so it cannot be shared out by its top
 * level. Instead a thread walks depth first until it has listed a fixed number of nodes. What is then left on its stack
 * are the subtrees that come next in the list, and the next round hands those out to all threads. */
#pragma once

#include "profile/profile.h"

/* It repeats what most passes need of a node, which saves them a cache miss. */
struct pg_listed_node {
    const struct pg_node *node;
    uint32_t name;
    uint16_t depth; /* 0 at the top level; PG_MAX_DEPTH for anything that is too deep */
    bool has_samples;
};

typedef PG_VEC(struct pg_listed_node) pg_listed_nodes;

/* A stretch of the list. */
struct pg_list_part {
    pg_listed_nodes nodes;
    pg_listed_nodes unvisited; /* the roots of the subtrees that follow, last first; empty once the list is made */
};

/* The list is the parts, one after the other. They are the same at any number of threads. */
typedef PG_VEC(struct pg_list_part) pg_node_list;

enum pg_sibling_order { PG_SIBLINGS_AS_STORED, PG_SIBLINGS_BY_SITE_AND_NAME };

/* Fills a zeroed list. Without full contexts, a node that has no samples is left out with all below it. */
void pg_list_nodes(const struct pg_profile *profile, enum pg_sibling_order order, unsigned threads, pg_node_list *ret);

void pg_node_list_deinit(pg_node_list *list);
#define PG_AUTO_NODE_LIST PG_CLEANUP(pg_node_list_deinit)
