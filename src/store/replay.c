#include "store/replay.h"

#include "counters/bolt_traces.h"
#include "counters/branch_fit.h"
#include "unwind/transitions.h"

struct replay {
    const struct pg_binary *binary;
    struct pg_counters *counters;
    bool as_traces;
    struct pg_branch_fit fit;
};

static struct pg_pc_branch branch_of(const struct pg_binary *binary, struct pg_tally_key offsets)
{
    return (struct pg_pc_branch){pg_binary_pc_of_offset(binary, offsets.from),
                                 pg_binary_pc_of_offset(binary, offsets.to)};
}

/* Enters the range from `start` to the offset `end` in the ledger. Returns its last pc, or PG_UNKNOWN_PC if the range
 * does not count. */
static uint32_t judge_range(struct replay *replay, uint32_t start, uint32_t end, uint64_t count)
{
    if (end == PG_UNKNOWN_PC)
        return PG_UNKNOWN_PC;
    uint32_t last = pg_binary_pc_of_offset(replay->binary, end);
    if (!pg_code_flow(&replay->binary->code, last))
        last = PG_EXTERNAL;
    struct pg_ledger *ledger = &replay->counters->ledger;
    pg_count_add(&ledger->read, count);
    if (pg_range_is_possible(&replay->binary->code, start, last))
        return last;
    pg_ledger_drop(ledger, pg_range_touches_binary(start, last) ? PG_DROP_IMPOSSIBLE : PG_DROP_RANGE_OUTSIDE_BINARY,
                   count);
    return PG_UNKNOWN_PC;
}

static void add_trace(struct replay *replay, struct pg_tally_key offsets, uint64_t count)
{
    const struct pg_code *code = &replay->binary->code;
    struct pg_counters *counters = replay->counters;
    struct pg_pc_branch taken = branch_of(replay->binary, offsets), branch = pg_between_instructions(code, taken);
    uint32_t last = judge_range(replay, branch.to, offsets.end, count);
    pg_branch_fit_add(&replay->fit, code, taken.from, taken.to, count);
    if (replay->as_traces) {
        struct pg_tally_key trace = pg_trace_of_branch(code, taken);
        trace.end = last;
        if (trace.from != PG_EXTERNAL || trace.to != PG_EXTERNAL)
            pg_tally_add(&counters->traces, trace, count);
        return;
    }
    uint32_t target = pg_counted_target(code, branch);
    if (target != PG_EXTERNAL)
        pg_counter_add(&counters->branches, 0, branch.from, target, count);
    if (last != PG_UNKNOWN_PC)
        pg_counter_add(&counters->ranges, 0, branch.to, last, count);
}

struct pg_error *pg_build_sum_replay(const struct pg_build_sum *sum, const struct pg_binary *binary,
                                     enum pg_layout_use layout, struct pg_counters *counters,
                                     struct pg_target_sums *loop_excess)
{
    struct replay replay = {.binary = binary, .counters = counters, .as_traces = layout == PG_LAYOUT_FROM_TRACES};
    pg_wide divisor = pg_build_sum_divisor(sum);
    for (size_t list = 0; list < PG_STORED_LISTS; list++) {
        PG_EACH (entry, &sum->lists[list].all) {
            uint64_t count = pg_wide_divided(entry->count, divisor);
            if (count && list == PG_STORED_TRACES)
                add_trace(&replay, entry->key, count);
            else if (count && list == PG_STORED_LOOP_EXCESS)
                pg_target_sums_add(loop_excess, pg_binary_pc_of_offset(binary, entry->key.to), count);
            else if (count && replay.as_traces)
                pg_tally_add(&counters->mispredictions,
                             pg_trace_of_branch(&binary->code, branch_of(binary, entry->key)), count);
        }
    }
    pg_counters_set_periods(counters, pg_build_sum_periods(sum), false);
    return pg_branch_fit_check(replay.fit, binary, sum->name);
}

struct pg_stability pg_build_sum_stability(const struct pg_build_sum *sum)
{
    PG_AUTO_COUNTERS struct pg_counters counters = {.periods = pg_build_sum_periods(sum)};
    PG_CLEANUP(pg_target_sums_deinit) struct pg_target_sums excess = {0};
    pg_wide divisor = pg_build_sum_divisor(sum);
    PG_EACH (trace, &sum->lists[PG_STORED_TRACES].all)
        if (trace->key.to != PG_EXTERNAL)
            pg_counter_add(&counters.branches, 0, trace->key.from, trace->key.to,
                           pg_wide_divided(trace->count, divisor));
    PG_EACH (target, &sum->lists[PG_STORED_LOOP_EXCESS].all)
        pg_target_sums_add(&excess, target->key.to, pg_wide_divided(target->count, divisor));
    return pg_stability_measure(&counters, &excess);
}
