/* The account of one stage of a conversion: all the weight that the stage reads is either kept, or dropped under a
 * named reason. A conversion has three ledgers, because the unit of weight changes twice on the way to the file. */
#pragma once

#include <stdbool.h>

#include "base/count.h"

enum pg_ledger_unit {
    PG_UNIT_SAMPLES, /* from the recording to the unwinder */
    PG_UNIT_RANGES,  /* from the used samples to the profile: the code that ran between two taken branches */
    PG_UNIT_COUNTS,  /* from the profile as first built to the file: the sum of the counts of its lines or probes */
};

enum pg_drop_reason {
    PG_DROP_SAMPLE_OUTSIDE_BINARY,
    PG_DROP_ENTRY_OR_EXIT,
    PG_DROP_NO_CALL_STACK,
    PG_DROP_NO_BRANCHES,
    PG_DROP_OTHER_PROCESS,
    PG_DROP_OTHER_EVENT,

    PG_DROP_RANGE_OUTSIDE_BINARY,
    PG_DROP_IMPOSSIBLE,
    PG_DROP_STACK_LOST,
    PG_DROP_NO_DEBUG_INFO,
    PG_DROP_NO_PROBES,
    PG_DROP_NO_BLOCK_MAP,
    PG_DROP_LAYOUT_NAMESAKE,

    PG_DROP_PREINLINER,
    PG_DROP_COLD,
    PG_DROP_INLINED_CALL,
    PG_DROP_AMBIGUOUS_NAME,
    PG_DROP_NAMESAKE,

    PG_DROP_REASON_COUNT,
};

struct pg_drop_description {
    enum pg_ledger_unit unit;
    const char *key;   /* in JSON */
    const char *words; /* the phrase that follows the amount in a message */
};

extern const struct pg_drop_description pg_drop_descriptions[PG_DROP_REASON_COUNT];

/* Each member is counted where it happens and is not derived from the others, so that a leak shows as a ledger that
 * does not balance. Only the reasons of the ledger's own unit are used. */
struct pg_ledger {
    uint64_t read, kept;
    uint64_t dropped[PG_DROP_REASON_COUNT];
};

struct pg_ledgers {
    struct pg_ledger samples, ranges, counts;
};

static inline void pg_ledger_drop(struct pg_ledger *ledger, enum pg_drop_reason reason, uint64_t weight)
{
    pg_count_add(&ledger->dropped[reason], weight);
}

void pg_ledger_add(struct pg_ledger *to, const struct pg_ledger *from);

/* The weight dropped for all reasons together. */
uint64_t pg_ledger_dropped(const struct pg_ledger *ledger);
