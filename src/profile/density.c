#include "profile/density.h"

#include "base/sort.h"
#include "base/threads.h"
#include "profile/count_changes.h"
#include "profile/node_list.h"
#include "profile/summary.h"

enum { FUNCTIONS_PER_SLICE = 32 };

struct line_sums {
    uint64_t samples, lines;
};

/* The functions or full contexts, and for each its samples as the value and its density as the key. */
struct density_job {
    PG_VEC(const struct pg_node *) functions;
    bool with_inlinees;
    struct pg_keyed *densities;
};

static void sum_lines(const struct pg_node *node, bool with_inlinees, struct line_sums *ret)
{
    ret->lines += node->lines.count;
    pg_count_add(&ret->samples, pg_node_line_sum(node));
    if (!with_inlinees)
        return;
    pg_node_prefetch_children(node);
    PG_EACH (child, &node->children)
        sum_lines(child->node, true, ret);
}

/* The bits of doubles that are not negative sort as the numbers do. They are inverted so that the densest comes first.
 */
union density_key {
    double density;
    uint64_t bits;
};

static void measure_functions(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct density_job *job = context;
    for (size_t i = first; i < end; i++) {
        struct line_sums sums = {0};
        sum_lines(job->functions.items[i], job->with_inlinees, &sums);
        union density_key key = {(double)sums.samples / (double)PG_MAX(sums.lines, 1)};
        job->densities[i] = (struct pg_keyed){~key.bits, sums.samples};
    }
}

static void find_functions(struct density_job *job, const struct pg_profile *profile, unsigned threads)
{
    if (!profile->kind.contexts) {
        PG_EACH (child, &profile->root.children)
            pg_vec_push(&job->functions, child->node);
        return;
    }
    PG_AUTO_NODE_LIST pg_node_list list = {0};
    pg_list_nodes(profile, PG_SIBLINGS_AS_STORED, threads, &list);
    PG_EACH (part, &list)
        PG_EACH (listed, &part->nodes)
            if (listed->has_samples)
                pg_vec_push(&job->functions, listed->node);
}

double pg_profile_density(const struct pg_profile *profile, uint64_t cutoff, unsigned threads)
{
    PG_AUTO_FREE struct density_job job = {.with_inlinees = !profile->kind.contexts};
    find_functions(&job, profile, threads);
    size_t count = job.functions.count;
    PG_AUTO_FREE struct pg_keyed *densities = job.densities = pg_alloc(count, sizeof *densities);
    pg_for_slices(threads, count, FUNCTIONS_PER_SLICE, measure_functions, &job);
    pg_sort_keyed(densities, count);
    uint64_t total = 0, seen = 0;
    for (size_t i = 0; i < count; i++)
        pg_count_add(&total, densities[i].value);

    /* In single precision, as llvm-profgen has it. */
    float goal = (float)total * (float)cutoff / (float)PG_CUTOFF_SCALE;
    union density_key last = {0};
    for (size_t i = 0; i < count && (float)seen < goal; i++) {
        pg_count_add(&seen, densities[i].value);
        last.bits = ~densities[i].key;
    }
    return last.density;
}
