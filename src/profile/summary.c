#include "profile/summary.h"

#include "base/sort.h"

static const uint32_t cutoffs[PG_CUTOFF_COUNT] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                                  800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

struct histogram {
    struct pg_summary *summary;
    struct pg_table index;
    pg_keyeds frequencies; /* of each count but zero */
};

static void add_count(struct histogram *histogram, uint64_t count)
{
    uint32_t id = pg_table_get(&histogram->index, count, 0);
    if (!id) {
        pg_vec_push(&histogram->frequencies, (struct pg_keyed){count, 0});
        id = (uint32_t)histogram->frequencies.count;
        pg_table_put(&histogram->index, count, 0, id);
    }
    histogram->frequencies.items[id - 1].value++;
}

static void add_body(struct histogram *histogram, const struct pg_node *node)
{
    histogram->summary->counts += node->lines.count;
    PG_EACH (line, &node->lines)
        if (line->count)
            add_count(histogram, line->count);
    PG_EACH (child, &node->children)
        if (child->node->has_samples && !(child->node->attributes & PG_DUPLICATED_INTO_BASE))
            add_body(histogram, child->node);
}

static void add_function(struct histogram *histogram, const struct pg_node *node)
{
    if (!node->has_samples)
        return;
    histogram->summary->functions++;
    histogram->summary->max_head = PG_MAX(histogram->summary->max_head, node->head);
    add_body(histogram, node);
}

static void merge_by_name(struct pg_profile *merged, const struct pg_node *node)
{
    pg_node_prefetch_children(node);
    if (node->has_samples)
        pg_node_add_lines(merged, pg_node_child(merged, &merged->root, 0, node->name), node, 1);
    PG_EACH (child, &node->children)
        merge_by_name(merged, child->node);
}

static void add_contexts(struct histogram *histogram, const struct pg_profile *profile)
{
    PG_AUTO_PROFILE struct pg_profile merged = {0};
    merge_by_name(&merged, &profile->root);
    PG_EACH (child, &merged.root.children)
        add_function(histogram, child->node);
}

static void find_cutoffs(const pg_keyeds *ascending, struct pg_summary *summary)
{
    PG_EACH (entry, ascending) {
        pg_count_add(&summary->total, pg_count_times(entry->key, entry->value));
        summary->max = entry->key;
    }
    struct pg_cutoff reached = {0};
    uint64_t sum = 0;
    size_t left = ascending->count;
    for (size_t i = 0; i < PG_CUTOFF_COUNT; i++) {
        uint64_t wanted = (uint64_t)((unsigned __int128)summary->total * cutoffs[i] / PG_CUTOFF_SCALE);
        while (sum < wanted && left) {
            const struct pg_keyed *entry = &ascending->items[--left];
            pg_count_add(&sum, pg_count_times(entry->key, entry->value));
            reached.least = entry->key;
            reached.counts += entry->value;
        }
        reached.cutoff = cutoffs[i];
        summary->cutoffs[i] = reached;
    }
}

void pg_summary_of_sorted(const struct pg_profile *profile, struct pg_summary *ret)
{
    *ret = (struct pg_summary){0};
    struct histogram histogram = {.summary = ret};
    pg_vec_reserve(&histogram.frequencies, 1);
    if (profile->kind.contexts)
        add_contexts(&histogram, profile);
    else
        PG_EACH (child, &profile->root.children)
            add_function(&histogram, child->node);
    pg_sort_keyed(histogram.frequencies.items, histogram.frequencies.count);
    find_cutoffs(&histogram.frequencies, ret);
    pg_table_deinit(&histogram.index);
    free(histogram.frequencies.items);
}

void pg_summary_of(struct pg_profile *profile, struct pg_summary *ret)
{
    if (profile->kind.contexts)
        pg_profile_sort_top(profile);
    pg_summary_of_sorted(profile, ret);
}

static uint64_t count_unseen_functions(const struct pg_profile *profile, const struct pg_node *parent, bool *seen)
{
    uint64_t count = 0;
    PG_EACH (child, &parent->children) {
        const struct pg_node *node = child->node;
        count += node->has_samples && !seen[node->name];
        seen[node->name] |= node->has_samples;
        if (profile->kind.contexts)
            count += count_unseen_functions(profile, node, seen);
    }
    return count;
}

uint64_t pg_profile_function_count(const struct pg_profile *profile)
{
    PG_AUTO_FREE bool *seen = pg_alloc(profile->names.all.count, sizeof *seen);
    return count_unseen_functions(profile, &profile->root, seen);
}

uint64_t pg_summary_threshold(const struct pg_summary *summary, uint32_t cutoff)
{
    if (!cutoff)
        return UINT64_MAX;
    size_t at = 0;
    while (at + 1 < PG_CUTOFF_COUNT && summary->cutoffs[at].cutoff < cutoff)
        at++;
    return summary->cutoffs[at].least;
}
