#include "profgen/count/accounting.h"

#include "base/threads.h"

enum { RANGES_PER_TASK = 16384 };

struct range_account {
    const struct pg_symbolizer *symbolizer;
    const struct pg_counters *counters;
    bool *has_probes;          /* by function */
    struct pg_ledger *ledgers; /* by worker */
};

static void account_by_lines(void *context, unsigned worker, size_t first, size_t end)
{
    const struct range_account *account = context;
    const struct pg_counter_set *ranges = &account->counters->ranges;
    struct pg_source_cursor cursor = {&account->symbolizer->sources, NULL};
    struct pg_ledger ledger = {0};

    /* Counters with named contexts have all that was lost under the empty one, which comes first. */
    size_t lost = account->counters->kind == PG_CONTEXTS_NONE ? 0 : pg_counters_in(ranges, 0).count;
    for (size_t i = first; i < end; i++)
        pg_account_range_by_lines(&ledger, ranges->summed.items[i].count,
                                  pg_source_at(&cursor, ranges->summed.items[i].from).place.frame, i >= lost);
    pg_ledger_add(&account->ledgers[worker], &ledger);
}

static void account_by_probes(void *context, unsigned worker, size_t first, size_t end)
{
    const struct range_account *account = context;
    const struct pg_function_range *near = NULL;
    struct pg_ledger ledger = {0};
    for (size_t i = first; i < end; i++) {
        const struct pg_counter *range = &account->counters->ranges.summed.items[i];
        near = pg_functions_range_near(&account->symbolizer->functions, near, range->from);
        if (near && account->has_probes[near->function])
            pg_count_add(&ledger.kept, range->count);
        else
            pg_ledger_drop(&ledger, PG_DROP_NO_PROBES, range->count);
    }
    pg_ledger_add(&account->ledgers[worker], &ledger);
}

void pg_account_ranges(const struct pg_symbolizer *symbolizer, const struct pg_counters *counters, unsigned threads,
                       struct pg_ledger *ledger)
{
    const struct pg_probes *probes = &symbolizer->probes;
    PG_AUTO_FREE bool *has_probes = pg_alloc(symbolizer->functions.all.count, sizeof *has_probes);
    PG_EACH (own, &symbolizer->functions.by_start)
        if (pg_probe_before(probes, pg_probes_from(probes, own->range.start), own->range.end))
            has_probes[own->function] = true;
    PG_AUTO_FREE struct pg_ledger *ledgers = pg_alloc(threads, sizeof *ledgers);
    struct range_account account = {symbolizer, counters, has_probes, ledgers};
    pg_for_slices(threads, counters->ranges.summed.count, RANGES_PER_TASK,
                  symbolizer->by_probes ? account_by_probes : account_by_lines, &account);
    for (size_t i = 0; i < threads; i++)
        pg_ledger_add(ledger, &ledgers[i]);
}

struct unit_weighing {
    const struct pg_symbolizer *symbolizer;
    const struct pg_counters *counters;
    const struct pg_compile_unit **units; /* of the functions' ranges, in their order */
    uint64_t *weights;                    /* for each worker, one for each unit */
};

static void weigh_units(void *context, unsigned worker, size_t first, size_t end)
{
    const struct unit_weighing *weighing = context;
    const struct pg_debug *debug = weighing->symbolizer->binary->debug;
    const struct pg_functions *functions = &weighing->symbolizer->functions;
    uint64_t *weights = weighing->weights + worker * debug->units.count;
    for (size_t i = first; i < end; i++) {
        const struct pg_counter *range = &weighing->counters->ranges.summed.items[i];
        const struct pg_function_range *around = pg_functions_range_at(functions, range->from);
        const struct pg_compile_unit *unit =
            around ? weighing->units[around - functions->by_start.items] : pg_debug_unit_at(debug, range->from);
        if (unit)
            pg_count_add(&weights[unit - debug->units.items], range->count);
    }
}

void pg_find_main_producer(const struct pg_symbolizer *symbolizer, const struct pg_counters *counters, unsigned threads,
                           struct pg_producer *ret)
{
    size_t units = symbolizer->binary->debug->units.count;
    PG_AUTO_FREE uint64_t *weights = pg_alloc(threads * units, sizeof *weights);
    const struct pg_debug *debug = symbolizer->binary->debug;
    PG_AUTO_FREE PG_VEC(const struct pg_compile_unit *) of_functions = {0};
    size_t place = 0;
    PG_EACH (item, &symbolizer->functions.by_start) {
        const struct pg_unit_range *found = pg_unit_map_advance(&debug->map, &place, item->range.start);
        pg_vec_push(&of_functions, found ? &debug->units.items[found->unit] : NULL);
    }
    struct unit_weighing weighing = {symbolizer, counters, of_functions.items, weights};
    pg_for_slices(threads, counters->ranges.summed.count, RANGES_PER_TASK, weigh_units, &weighing);
    for (size_t i = units; i < threads * units; i++)
        pg_count_add(&weights[i % units], weights[i]);
    *ret = pg_producer_by_weight(debug, weights);
}
