/* How a step has changed the sum of a profile's line counts. A step adds to this at the place where it discards or
 * copies a node, so that comparing the sums before and after shows any count that it has lost unknowingly. */
#pragma once

#include "base/count.h"
#include "profile/profile.h"

struct pg_count_changes {
    uint64_t dropped, repeated;
};

/* Without the node's children. */
static inline uint64_t pg_node_line_sum(const struct pg_node *node)
{
    uint64_t sum = 0;
    PG_EACH (line, &node->lines)
        pg_count_add(&sum, line->count);
    return sum;
}

static inline uint64_t pg_tree_line_sum(const struct pg_node *node)
{
    pg_node_prefetch_children(node);
    uint64_t sum = pg_node_line_sum(node);
    PG_EACH (child, &node->children)
        pg_count_add(&sum, pg_tree_line_sum(child->node));
    return sum;
}
