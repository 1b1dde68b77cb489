#include "counters/scale.h"

#include "base/assert.h"
#include "counters/bolt_traces.h"

static void multiply_added(pg_added_counters *counters, uint64_t factor)
{
    PG_EACH (added, counters)
        added->counter.count = pg_count_times(added->counter.count, factor);
}

static void multiply_set(struct pg_counter_set *set, uint64_t factor)
{
    multiply_added(&set->added, factor);
    PG_EACH (counters, &set->taken)
        multiply_added(counters, factor);
    PG_EACH (counter, &set->summed)
        counter->count = pg_count_times(counter->count, factor);
}

void pg_counters_multiply(struct pg_counters *counters, uint64_t factor)
{
    if (factor == 1)
        return;
    multiply_set(&counters->ranges, factor);
    multiply_set(&counters->branches, factor);
    pg_tally_multiply(&counters->traces, factor);
    pg_tally_multiply(&counters->mispredictions, factor);
    struct pg_ledger *ledger = &counters->ledger;
    ledger->read = pg_count_times(ledger->read, factor);
    for (size_t reason = 0; reason < PG_DROP_REASON_COUNT; reason++)
        ledger->dropped[reason] = pg_count_times(ledger->dropped[reason], factor);
}

/* Rounds the running sum of the parts, so that the rounded parts add up to the rounded whole. */
static void divide_part(uint64_t *part, uint64_t *sum_so_far, uint64_t divisor)
{
    uint64_t before = pg_count_divided(*sum_so_far, divisor);
    pg_count_add(sum_so_far, *part);
    *part = pg_count_divided(*sum_so_far, divisor) - before;
}

/* `held` is the part of the ledger that is neither kept nor dropped yet. */
static void divide_ledger(struct pg_ledger *ledger, uint64_t *held, uint64_t divisor)
{
    uint64_t sum = 0;
    divide_part(held, &sum, divisor);
    divide_part(&ledger->kept, &sum, divisor);
    for (size_t reason = 0; reason < PG_DROP_REASON_COUNT; reason++)
        divide_part(&ledger->dropped[reason], &sum, divisor);
    ledger->read = pg_count_divided(ledger->read, divisor);
}

void pg_ledger_divide(struct pg_ledger *ledger, uint64_t divisor)
{
    divide_ledger(ledger, &(uint64_t){0}, divisor);
}

/* The ranges that the counters hold, which their ledger has as read but not yet as kept. */
static uint64_t held_ranges(const struct pg_counters *counters)
{
    uint64_t sum = 0;
    PG_EACH (range, &counters->ranges.summed)
        pg_count_add(&sum, range->count);
    PG_EACH (trace, &counters->traces.all)
        pg_count_add(&sum, trace->key.end == PG_UNKNOWN_PC ? 0 : trace->count);
    return sum;
}

void pg_counters_to_samples(struct pg_counters *counters)
{
    PG_ASSERT(!pg_counter_set_waiting(&counters->ranges) && !pg_counter_set_waiting(&counters->branches));
    uint64_t mean = pg_periods_mean(counters->periods);
    counters->periods = (struct pg_periods){0};
    if (mean == 1)
        return;
    uint64_t held = held_ranges(counters);
    PG_EACH (range, &counters->ranges.summed)
        range->count = pg_count_divided(range->count, mean);
    PG_EACH (branch, &counters->branches.summed)
        branch->count = pg_count_divided(branch->count, mean);
    pg_tally_divide(&counters->traces, mean);
    pg_tally_divide(&counters->mispredictions, mean);

    /* Each range was rounded by itself, so their sum is not the rounded sum. */
    divide_ledger(&counters->ledger, &held, mean);
    counters->ledger.read += held_ranges(counters) - held;
}
