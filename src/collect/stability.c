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

static inline void add_excess(struct pg_target_sums *excess, uint64_t target, uint64_t amount,
                              const struct pg_placement *placement, const struct pg_text *text)
{
    const struct pg_image *image = amount ? pg_image_at(placement->images, placement->count, target) : NULL;
    if (image && image->binary == placement->number)
        add_to_target(excess, pg_text_pc(*text, target - image->bias), amount);
}

static bool shares_its_time(const struct pg_batch *batch, const struct pg_sample *sample)
{
    const struct pg_sample *all = batch->samples.items;
    return sample->time && sample->time != PG_END_OF_TIME &&
           ((sample > all && sample[-1].time == sample->time) ||
            (sample + 1 < all + batch->samples.count && sample[1].time == sample->time));
}

/* Each of a few branches of the sample is compared with one other sample of the window, which stands for all others. */
static void add_window_excess(struct pg_target_sums *excess, const struct pg_batch *batch,
                              const struct pg_sample *sample, uint64_t weight, const struct pg_placement *placement,
                              const struct pg_text *text)
{
    enum { SPACING = 8 };
    const struct pg_sample *all = batch->samples.items;
    size_t own = (size_t)(sample - all), first, rest;
    PG_PARTITION(first, own, all[first].time != sample->time);
    PG_PARTITION(rest, batch->samples.count - own, sample[rest].time == sample->time);
    size_t others = own - first + rest - 1;
    uint64_t random = (sample->time + own - first) * 0x9e3779b97f4a7c15;
    for (size_t i = (random >> 32) % SPACING; others && i < sample->branch_count; i += SPACING) {
        random *= 0x9e3779b97f4a7c15;
        size_t other = first + (random >> 32) % others;
        const struct pg_sample *partner = &all[other + (other >= own)];
        const struct pg_branch *branches = batch->branches.items + partner->first_branch;
        uint64_t target = batch->branches.items[sample->first_branch + i].to, matches = 0;
        for (size_t at = 0; at < partner->branch_count; at++)
            matches += branches[at].to == target;
        add_excess(excess, target, pg_count_times(weight, SPACING * others * matches), placement, text);
    }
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
    add_excess(excess, target, pg_count_times(weight, 2 * others * matches), placement, text);
    if (shares_its_time(batch, sample))
        add_window_excess(excess, batch, sample, weight, placement, text);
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
