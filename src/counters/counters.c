#include "counters/counters.h"
#include "base/assert.h"

void pg_counters_set_periods(struct pg_counters *counters, struct pg_periods periods, bool has_others)
{
    counters->periods = periods;
    counters->lacks_some_periods = periods.samples && has_others;
    if (counters->lacks_some_periods)
        pg_periods_add(&counters->periods, (struct pg_periods){.unit = pg_periods_mean(periods)});
}

void pg_counters_sum(struct pg_counters *counters, unsigned threads)
{
    pg_counter_set_sum(&counters->ranges, pg_counters_context_count(counters), threads);
    pg_counter_set_sum(&counters->branches, pg_counters_context_count(counters), threads);
}

void pg_counters_deinit(struct pg_counters *counters)
{
    pg_trie_deinit(&counters->contexts);
    pg_context_trie_deinit(&counters->named_contexts);
    pg_names_deinit(&counters->names);
    pg_counter_set_deinit(&counters->ranges);
    pg_counter_set_deinit(&counters->branches);
    pg_first_times_deinit(&counters->first_times);
    pg_tally_deinit(&counters->traces);
    pg_tally_deinit(&counters->mispredictions);
    pg_tally_deinit(&counters->vtable_loads);
    *counters = (struct pg_counters){0};
}

static void copy_set(struct pg_counter_set *to, const struct pg_counter_set *from)
{
    pg_vec_append(&to->added, from->added.items, from->added.count);
    PG_EACH (counters, &from->taken)
        pg_vec_append(&to->added, counters->items, counters->count);
    PG_EACH (counter, &from->summed)
        pg_counter_add(to, 0, counter->from, counter->to, counter->count);
}

void pg_counters_copy_flat(struct pg_counters *to, const struct pg_counters *from)
{
    PG_ASSERT(from->kind == PG_CONTEXTS_NONE);
    copy_set(&to->ranges, &from->ranges);
    copy_set(&to->branches, &from->branches);
    PG_EACH (first, &from->first_times.all)
        pg_first_times_note(&to->first_times, (uint32_t)first->key, first->value);
    to->ledger = from->ledger;
    to->periods = from->periods;
}
