#include "profgen/totals.h"

void pg_node_total_from_lines(struct pg_node *node)
{
    node->total = 0;
    PG_EACH (line, &node->lines)
        pg_count_add(&node->total, line->count);
}

uint64_t pg_node_line_sum(const struct pg_node *node)
{
    uint64_t sum = 0;
    pg_node_prefetch_children(node);
    PG_EACH (line, &node->lines)
        pg_count_add(&sum, line->count);
    PG_EACH (child, &node->children)
        pg_count_add(&sum, pg_node_line_sum(child->node));
    return sum;
}

void pg_node_raise_call_sites(struct pg_node *node)
{
    for (size_t at = 0; at < node->calls.count;) {
        struct pg_line *line = pg_node_find_line(node, node->calls.items[at].location);
        uint64_t sum = 0;
        for (; at < node->calls.count && node->calls.items[at].location == line->location; at++)
            pg_count_add(&sum, node->calls.items[at].count);
        line->count = PG_MAX(line->count, sum);
    }
}

static uint64_t include_inlinees(struct pg_node *node, bool from_lines)
{
    if (from_lines)
        pg_node_total_from_lines(node);
    PG_EACH (child, &node->children)
        pg_count_add(&node->total, include_inlinees(child->node, from_lines));
    return node->total;
}

void pg_flat_profile_total(struct pg_profile *profile, bool from_lines)
{
    /* llvm-profgen raises no call site inside an inlinee. */
    PG_EACH (child, &profile->root.children) {
        pg_node_raise_call_sites(child->node);
        include_inlinees(child->node, from_lines);
    }
}
