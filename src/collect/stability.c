#include "collect/stability.h"

#include <math.h>

#include "base/count.h"

static void append_target(struct pg_target_sums *sums, uint32_t pc, uint64_t amount)
{
    pg_vec_push(&sums->all, (struct pg_target_sum){pc, amount});
    pg_table_put(&sums->positions, pc, 0, (uint32_t)sums->all.count);
}

static inline void add_to_target(struct pg_target_sums *sums, uint32_t pc, uint64_t amount)
{
    uint32_t position = pg_table_get(&sums->positions, pc, 0);
    if (position)
        pg_count_add(&sums->all.items[position - 1].sum, amount);
    else
        append_target(sums, pc, amount);
}

void pg_target_sums_add(struct pg_target_sums *sums, uint32_t pc, uint64_t amount)
{
    add_to_target(sums, pc, amount);
}

void pg_target_sums_merge(struct pg_target_sums *into, const struct pg_target_sums *from)
{
    PG_EACH (target, &from->all)
        add_to_target(into, target->pc, target->sum);
}

void pg_target_sums_multiply(struct pg_target_sums *sums, uint64_t factor)
{
    PG_EACH (target, &sums->all)
        target->sum = pg_count_times(target->sum, factor);
}

void pg_target_sums_deinit(struct pg_target_sums *sums)
{
    free(sums->all.items);
    pg_table_deinit(&sums->positions);
}

/* For speed, it compares the branch in the middle with only the older half of the others, and counts each match twice.
 * The newest branch would not do, because the hardware favours some branches in that place. */
void pg_loop_excess_add(struct pg_target_sums *excess, const struct pg_batch *batch, const struct pg_sample *sample,
                        uint64_t weight, const struct pg_placement *placement, const struct pg_text *text)
{
    const struct pg_branch *branches = batch->branches.items + sample->first_branch;
    size_t others = sample->branch_count - 1, middle = others / 2;
    uint64_t target = branches[middle].to, matches = 0;
#pragma GCC unroll 16
    for (size_t i = middle + 1; i <= others; i++)
        matches += branches[i].to == target;
    const struct pg_image *image = matches ? pg_image_at(placement->images, placement->count, target) : NULL;
    if (image && image->binary == placement->number)
        add_to_target(excess, pg_text_pc(*text, target - image->bias), pg_count_times(weight, 2 * others * matches));
}

/* A target that only one sample reaches lies wholly in one half, so the difference is at most the count. */
void pg_stability_add(struct pg_stability *stability, uint64_t count, uint64_t excess)
{
    double difference = round(sqrt(M_2_PI * ((double)count + (double)excess)));
    pg_count_add(&stability->counts, count);
    pg_count_add(&stability->difference, PG_MIN((uint64_t)difference, count));
}

struct pg_stability pg_stability_measure(const struct pg_counters *counters, const struct pg_target_sums *excess)
{
    PG_CLEANUP(pg_target_sums_deinit) struct pg_target_sums counts = {0};
    PG_EACH (branch, &counters->branches.added)
        add_to_target(&counts, branch->counter.to, branch->counter.count);
    PG_EACH (taken, &counters->branches.taken)
        PG_EACH (branch, taken)
            add_to_target(&counts, branch->counter.to, branch->counter.count);
    PG_EACH (branch, &counters->branches.summed)
        add_to_target(&counts, branch->to, branch->count);
    PG_EACH (trace, &counters->traces.all)
        if (trace->key.to != PG_EXTERNAL)
            add_to_target(&counts, trace->key.to, trace->count);

    struct pg_stability stability = {0};
    uint64_t mean = pg_periods_mean(counters->periods);
    PG_EACH (target, &counts.all) {
        uint32_t position = pg_table_get(&excess->positions, target->pc, 0);
        pg_stability_add(&stability, pg_count_divided(target->sum, mean),
                         position ? pg_count_divided(excess->all.items[position - 1].sum, mean) : 0);
    }
    return stability;
}

double pg_stability_share(struct pg_stability stability)
{
    return stability.counts ? 1 - (double)stability.difference / (double)stability.counts : 0;
}
