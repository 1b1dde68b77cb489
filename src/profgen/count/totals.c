#include "profgen/count/totals.h"

#include "base/threads.h"
#include "profile/count_changes.h"

enum { FUNCTIONS_PER_TASK = 64 };

struct line_summing {
    const struct pg_profile *profile;
    uint64_t by_worker[PG_MAX_THREADS];
};

static void sum_functions(void *context, unsigned worker, size_t first, size_t end)
{
    struct line_summing *summing = context;
    uint64_t sum = 0;
    for (size_t i = first; i < end; i++)
        pg_count_add(&sum, pg_tree_line_sum(summing->profile->root.children.items[i].node));
    pg_count_add(&summing->by_worker[worker], sum);
}

uint64_t pg_profile_line_sum(const struct pg_profile *profile, unsigned threads)
{
    struct line_summing summing = {.profile = profile};
    pg_for_slices(threads, profile->root.children.count, FUNCTIONS_PER_TASK, sum_functions, &summing);
    uint64_t sum = 0;
    for (size_t i = 0; i < PG_MAX_THREADS; i++)
        pg_count_add(&sum, summing.by_worker[i]);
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
        node->total = pg_node_line_sum(node);
    PG_EACH (child, &node->children)
        pg_count_add(&node->total, include_inlinees(child->node, from_lines));
    return node->total;
}

void pg_flat_function_total(struct pg_node *function, bool from_lines)
{
    /* llvm-profgen raises no call site inside an inlinee. */
    pg_node_raise_call_sites(function);
    include_inlinees(function, from_lines);
}
