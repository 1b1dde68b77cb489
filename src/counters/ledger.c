#include "counters/ledger.h"

const struct pg_drop_description pg_drop_descriptions[PG_DROP_REASON_COUNT] = {
    [PG_DROP_SAMPLE_OUTSIDE_BINARY] = {PG_UNIT_SAMPLES, "outside_binary", "outside the binary"},
    [PG_DROP_ENTRY_OR_EXIT] = {PG_UNIT_SAMPLES, "entry_or_exit", "at a function's entry or exit"},
    [PG_DROP_NO_CALL_STACK] = {PG_UNIT_SAMPLES, "no_call_stack", "without a call stack"},
    [PG_DROP_NO_BRANCHES] = {PG_UNIT_SAMPLES, "no_branches", "without branches"},
    [PG_DROP_OTHER_PROCESS] = {PG_UNIT_SAMPLES, "other_process", "of other processes"},
    [PG_DROP_OTHER_EVENT] = {PG_UNIT_SAMPLES, "other_event", "of other events"},

    [PG_DROP_RANGE_OUTSIDE_BINARY] = {PG_UNIT_RANGES, "outside_binary", "in other binaries or the PLT"},
    [PG_DROP_IMPOSSIBLE] = {PG_UNIT_RANGES, "impossible", "that cannot have run"},
    [PG_DROP_STACK_LOST] = {PG_UNIT_RANGES, "stack_lost", "whose call stack was lost"},
    [PG_DROP_NO_DEBUG_INFO] = {PG_UNIT_RANGES, "no_debug_info", "in code without debug information"},
    [PG_DROP_NO_PROBES] = {PG_UNIT_RANGES, "no_probes", "in code without probes"},
    [PG_DROP_NO_BLOCK_MAP] = {PG_UNIT_RANGES, "no_block_map", "in code without a map of its blocks"},
    [PG_DROP_LAYOUT_NAMESAKE] = {PG_UNIT_RANGES, "namesake", "in functions whose name a different function has"},

    [PG_DROP_PREINLINER] = {PG_UNIT_COUNTS, "preinliner", "in contexts that the pre-inliner discards"},
    [PG_DROP_COLD] = {PG_UNIT_COUNTS, "cold", "trimmed as cold"},
    [PG_DROP_INLINED_CALL] = {PG_UNIT_COUNTS, "inlined_call", "of calls that became inlinees"},
    [PG_DROP_AMBIGUOUS_NAME] = {PG_UNIT_COUNTS, "ambiguous_name", "in initialisers whose name every unit has"},
    [PG_DROP_NAMESAKE] = {PG_UNIT_COUNTS, "namesake", "in functions whose name a different function has"},
};

void pg_ledger_add(struct pg_ledger *to, const struct pg_ledger *from)
{
    pg_count_add(&to->read, from->read);
    pg_count_add(&to->kept, from->kept);
    for (int reason = 0; reason < PG_DROP_REASON_COUNT; reason++)
        pg_count_add(&to->dropped[reason], from->dropped[reason]);
}

uint64_t pg_ledger_dropped(const struct pg_ledger *ledger)
{
    uint64_t sum = 0;
    for (int reason = 0; reason < PG_DROP_REASON_COUNT; reason++)
        pg_count_add(&sum, ledger->dropped[reason]);
    return sum;
}
