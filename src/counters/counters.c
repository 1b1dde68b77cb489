#include "counters/counters.h"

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
