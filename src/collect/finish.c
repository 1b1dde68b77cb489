#include "collect/finish.h"

#include "base/threads.h"
#include "counters/merge.h"
#include "counters/scale.h"

/* A trial passes if at most one branch in this many misses the binary's instructions. In other code nearly all do. */
enum { BRANCHES_PER_MISPLACED = 100 };

static struct pg_error *finish_unwinder(void *context, size_t index)
{
    const struct pg_tracked_list *list = context;
    size_t slots = pg_tracked_slot_count(list);
    struct pg_unwinder *unwinder = list->items[index / slots]->by_thread[index % slots].unwinder;
    return unwinder ? pg_unwinder_finish(unwinder) : NULL;
}

static struct pg_error *finish_unwindings(void *context, size_t index)
{
    struct pg_tracked *tracked = ((const struct pg_tracked_list *)context)->items[index];
    for (size_t kind = 0; kind < PG_PERIOD_KINDS; kind++)
        if (tracked->unwindings[kind])
            pg_unwinding_finish(tracked->unwindings[kind]);
    return NULL;
}

/* Fills the entry's stats and periods from its own samples. The stats of the walk end up in samples. */
static void sum_stats(struct pg_tracked *tracked, size_t slots)
{
    struct pg_unwind_stats by_kind[PG_PERIOD_KINDS] = {0};
    for (size_t slot = 0; slot < slots; slot++) {
        const struct pg_thread_counts *counts = &tracked->by_thread[slot];
        size_t kind = slot % PG_PERIOD_KINDS;
        if (counts->unwinder)
            pg_unwind_stats_add(&by_kind[kind], pg_unwinder_stats(counts->unwinder));
        pg_unwind_stats_add(&by_kind[kind], &counts->addresses.stats);
        pg_periods_add(&tracked->periods, counts->periods);
        pg_periods_add(&tracked->access_periods, counts->access_periods);
        tracked->has_samples_without_period |= kind == PG_WITHOUT_PERIOD && counts->has_samples;
    }
    for (size_t kind = 0; kind < PG_PERIOD_KINDS; kind++) {
        if (tracked->unwindings[kind])
            pg_walk_stats_add(&by_kind[kind].walk, pg_unwinding_stats(tracked->unwindings[kind]));
        pg_walk_stats_add(&by_kind[kind].walk, &tracked->of_single_branches[kind].walk);
        if (kind == PG_WITH_PERIOD)
            pg_walk_stats_divide(&by_kind[kind].walk, pg_periods_mean(tracked->periods));
        pg_unwind_stats_add(&tracked->stats, &by_kind[kind]);
    }
}

/* A mapping with the binary's name passes untested if no other mapping matched better. Should it be of another build,
 * the user then learns that the binary looks rebuilt, and not that it has no samples. */
static bool trial_passes(const struct pg_tracked_list *list, const struct pg_tracked *trial)
{
    if (trial == list->without_prefix)
        return list->seen_prefix == (list->given_count > 1);
    if (trial->trial_match >= PG_MATCH_PERHAPS_BY_NAME && !trial->trial_of->file)
        return true;
    const struct pg_walk_stats *walk = &trial->stats.walk;
    return !trial->trial_has_no_branches && walk->branches &&
           walk->misplaced <= walk->branches / BRANCHES_PER_MISPLACED;
}

static void judge_trial(const struct pg_tracked_list *list, struct pg_tracked *trial)
{
    struct pg_tracked *own = trial->trial_of;
    trial->trial_failed = !trial_passes(list, trial);
    if (trial->trial_failed)
        return;
    pg_unwind_stats_add(&own->stats, &trial->stats);
    pg_periods_add(&own->periods, trial->periods);
    pg_periods_add(&own->access_periods, trial->access_periods);
    own->has_samples_without_period |= trial->has_samples_without_period;
}

/* Converts what samples without a period gave to events, with the mean period of the binary's other samples. */
static void weigh_by_mean(struct pg_tracked *tracked, size_t slots, const struct pg_tracked *own)
{
    uint64_t mean = pg_periods_mean(own->periods);
    pg_counters_multiply(&tracked->of_single_branches[PG_WITHOUT_PERIOD].counters, mean);
    if (tracked->unwindings[PG_WITHOUT_PERIOD])
        pg_counters_multiply(pg_unwinding_counters(tracked->unwindings[PG_WITHOUT_PERIOD]), mean);
    for (size_t slot = PG_WITHOUT_PERIOD; slot < slots; slot += PG_PERIOD_KINDS) {
        struct pg_thread_counts *counts = &tracked->by_thread[slot];
        pg_target_sums_multiply(&counts->loop_excess, mean);
        pg_tally_multiply(&counts->addresses.samples.hits, mean);
        pg_tally_multiply(&counts->addresses.samples.calls, mean);
        pg_tally_multiply(&counts->addresses.vtable_loads, pg_periods_mean(own->access_periods));
    }
}

static void move_counts(const struct pg_tracked_list *list, struct pg_tracked *from, struct pg_tracked *to)
{
    size_t slots = pg_tracked_slot_count(list);
    weigh_by_mean(from, slots, to);
    for (struct pg_thread_counts *counts = from->by_thread; counts < from->by_thread + slots; counts++) {
        pg_target_sums_merge(&to->loop_excess, &counts->loop_excess);
        pg_tally_take(&to->addresses.hits, &counts->addresses.samples.hits);
        pg_tally_take(&to->addresses.calls, &counts->addresses.samples.calls);
        pg_tally_take(&to->vtable_loads, &counts->addresses.vtable_loads);
    }
    for (size_t kind = 0; kind < PG_PERIOD_KINDS; kind++) {
        if (from->unwindings[kind])
            pg_counters_take(&to->counters, pg_unwinding_counters(from->unwindings[kind]));
        if (from->of_single_branches[kind].counters.ledger.read)
            pg_counters_take(&to->counters, &from->of_single_branches[kind].counters);
    }
}

/* Inference takes its counts for numbers of samples, so they leave the unit of events for a while. */
static void infer_counters(struct pg_tracked *tracked)
{
    uint64_t mean = pg_periods_mean(tracked->periods);
    pg_tally_divide(&tracked->addresses.hits, mean);
    pg_tally_divide(&tracked->addresses.calls, mean);
    PG_AUTO_FREE pg_u64s block_samples = {0};
    pg_infer_counters(&tracked->addresses, &tracked->binary->code, &tracked->counters, &block_samples);
    PG_EACH (samples, &block_samples)
        pg_stability_add(&tracked->address_stability, *samples, 0);
    pg_counters_multiply(&tracked->counters, mean);
    if (tracked->periods.samples)
        pg_periods_add(&tracked->periods, (struct pg_periods){.unit = mean});
}

static struct pg_error *complete_counters(void *context, size_t index)
{
    struct pg_tracked *tracked = ((const struct pg_tracked_list *)context)->items[index];
    if (tracked->addresses.hits.all.count)
        infer_counters(tracked);
    pg_address_samples_deinit(&tracked->addresses);
    pg_counters_set_periods(&tracked->counters, tracked->periods, tracked->has_samples_without_period);
    pg_tally_divide(&tracked->vtable_loads, pg_periods_mean(tracked->access_periods));
    return NULL;
}

struct pg_error *pg_tracked_list_finish(struct pg_tracked_list *list, enum pg_context_kind kind, const char *inputs)
{
    size_t slots = pg_tracked_slot_count(list);
    PG_TRY(pg_parallel(list->threads, list->count * slots, finish_unwinder, list));
    PG_TRY(pg_parallel(list->threads, list->count, finish_unwindings, list));
    for (size_t i = 0; i < list->count; i++) {
        sum_stats(list->items[i], slots);
        if (list->items[i]->trial_of)
            judge_trial(list, list->items[i]);
    }
    for (size_t i = 0; i < list->count; i++) {
        struct pg_tracked *tracked = list->items[i], *own = tracked->trial_of ?: tracked;
        if (tracked->trial_failed)
            continue;
        PG_TRY(pg_periods_check(own->periods, inputs));
        PG_TRY(pg_periods_check(own->access_periods, "the recordings of data accesses"));
        move_counts(list, tracked, own);
        own->counters.kind = kind;
    }
    return pg_parallel(list->threads, list->count, complete_counters, list);
}
