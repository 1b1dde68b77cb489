#include "profile/summary.h"

#include "base/sort.h"
#include "base/threads.h"
#include "profile/node_list.h"

static const uint32_t cutoffs[PG_CUTOFF_COUNT] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                                  800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};

enum { SMALL_COUNTS = 256, FUNCTIONS_PER_SLICE = 32 };

/* How often each count occurs in the part of a profile that one thread has seen. */
struct histogram {
    uint64_t lines, functions, max_head;
    pg_keyeds large; /* the keys are counts, and the values their frequencies */
    struct pg_table large_by_count;
    uint64_t small[SMALL_COUNTS]; /* the frequencies by count */
};

struct summary_job {
    const struct pg_profile *profile;
    PG_VEC(struct histogram) histograms; /* one for each thread */
    pg_node_list contexts;
};

static void summary_job_deinit(struct summary_job *job)
{
    PG_EACH (histogram, &job->histograms) {
        free(histogram->large.items);
        pg_table_deinit(&histogram->large_by_count);
    }
    free(job->histograms.items);
    pg_node_list_deinit(&job->contexts);
}

static void add_large_count(struct histogram *histogram, uint64_t count)
{
    uint32_t index =
        pg_table_find_or_push(&histogram->large_by_count, count, 0, &histogram->large, (struct pg_keyed){count, 0});
    histogram->large.items[index].value++;
}

static void add_body(struct histogram *histogram, const struct pg_node *node)
{
    pg_node_prefetch_children(node);
    histogram->lines += node->lines.count;
    PG_EACH (line, &node->lines) {
        if (line->count < SMALL_COUNTS)
            histogram->small[line->count]++;
        else
            add_large_count(histogram, line->count);
    }
    PG_EACH (child, &node->children)
        if (child->node->has_samples && !(child->node->attributes & PG_DUPLICATED_INTO_BASE))
            add_body(histogram, child->node);
}

static void add_function(struct histogram *histogram, const struct pg_node *node)
{
    if (!node->has_samples)
        return;
    histogram->functions++;
    histogram->max_head = PG_MAX(histogram->max_head, node->head);
    add_body(histogram, node);
}

static void add_functions(void *context, unsigned worker, size_t first, size_t end)
{
    const struct summary_job *job = context;
    for (size_t i = first; i < end; i++)
        add_function(&job->histograms.items[worker], job->profile->root.children.items[i].node);
}

/* The names are dealt out to as many shares as there are threads, and this sums the contexts of one share. It meets
 * them in the order of the tree, which decides which checksum counts where those of a function differ. */
static void add_share_of_contexts(void *context, unsigned worker, size_t share, size_t end)
{
    (void)end;
    const struct summary_job *job = context;
    PG_AUTO_PROFILE struct pg_profile sums = {0};
    PG_AUTO_FREE pg_listed_nodes own = {0};
    PG_EACH (part, &job->contexts) {
        own.count = 0;
        PG_EACH (listed, &part->nodes) {
            if (listed->has_samples &&
                (listed->name * UINT32_C(0x9e3779b9) * (uint64_t)job->histograms.count) >> 32 == share) {
                __builtin_prefetch(&listed->node->lines);
                pg_vec_push(&own, *listed);
            }
        }
        PG_EACH (listed, &own)
            __builtin_prefetch(listed->node->lines.items);
        PG_EACH (listed, &own)
            pg_node_add_lines(&sums, pg_node_child(&sums, &sums.root, 0, listed->name), listed->node, 1);
    }
    PG_EACH (child, &sums.root.children)
        add_function(&job->histograms.items[worker], child->node);
}

/* Sets `ret` to each count above zero with its frequency, in ascending order. */
static void sum_histograms(const struct summary_job *job, struct pg_summary *summary, pg_keyeds *ret)
{
    pg_vec_extend(ret, SMALL_COUNTS - 1);
    PG_EACH (histogram, &job->histograms) {
        summary->counts += histogram->lines;
        summary->functions += histogram->functions;
        summary->max_head = PG_MAX(summary->max_head, histogram->max_head);
        for (size_t count = 1; count < SMALL_COUNTS; count++)
            ret->items[count - 1] = (struct pg_keyed){count, ret->items[count - 1].value + histogram->small[count]};
        pg_vec_append(ret, histogram->large.items, histogram->large.count);
    }
    pg_sort_keyed(ret->items, ret->count);
    size_t kept = 0;
    PG_EACH (entry, ret) {
        if (kept && ret->items[kept - 1].key == entry->key)
            ret->items[kept - 1].value += entry->value;
        else if (entry->value)
            ret->items[kept++] = *entry;
    }
    ret->count = kept;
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

void pg_summary_of(struct pg_profile *profile, unsigned threads, struct pg_summary *ret)
{
    if (profile->kind.contexts)
        pg_profile_sort_top(profile);
    PG_CLEANUP(summary_job_deinit) struct summary_job job = {.profile = profile};
    pg_vec_extend(&job.histograms, PG_MAX(threads, 1));
    if (profile->kind.contexts) {
        pg_list_nodes(profile, PG_SIBLINGS_AS_STORED, threads, &job.contexts);
        pg_for_slices(threads, job.histograms.count, 1, add_share_of_contexts, &job);
    } else {
        pg_for_slices(threads, profile->root.children.count, FUNCTIONS_PER_SLICE, add_functions, &job);
    }
    *ret = (struct pg_summary){0};
    PG_AUTO_FREE pg_keyeds frequencies = {0};
    sum_histograms(&job, ret, &frequencies);
    find_cutoffs(&frequencies, ret);
}

uint64_t pg_profile_function_count(const struct pg_profile *profile, unsigned threads)
{
    uint64_t count = 0;
    if (!profile->kind.contexts) {
        PG_EACH (child, &profile->root.children)
            count += child->node->has_samples;
        return count;
    }
    PG_AUTO_FREE bool *seen = pg_alloc(profile->names.all.count, sizeof *seen);
    PG_AUTO_NODE_LIST pg_node_list list = {0};
    pg_list_nodes(profile, PG_SIBLINGS_AS_STORED, threads, &list);
    PG_EACH (part, &list) {
        PG_EACH (listed, &part->nodes) {
            count += listed->has_samples && !seen[listed->name];
            seen[listed->name] |= listed->has_samples;
        }
    }
    return count;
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
