/* What the summed ranges tell besides their counts: which of them a profile can use, and which compiler built them. */
#pragma once

#include "binary/dwarf/producer.h"
#include "counters/counters.h"
#include "profgen/symbolize/symbolizer.h"

/* Enters a range of a profile by lines in the ledger. `frame` is that of its first instruction, or NULL. */
static inline void pg_account_range_by_lines(struct pg_ledger *ledger, uint64_t count,
                                             const struct pg_inline_frame *frame, bool has_context)
{
    if (!frame)
        pg_ledger_drop(ledger, PG_DROP_NO_DEBUG_INFO, count);
    else if (!has_context)
        pg_ledger_drop(ledger, PG_DROP_STACK_LOST, count);
    else
        pg_count_add(&ledger->kept, count);
}

/* Enters every range in the ledger, as kept or dropped. By probes, a range is kept if it starts in a function that has
 * probes, even if it passes none of them. */
void pg_account_ranges(const struct pg_symbolizer *symbolizer, const struct pg_counters *counters, unsigned threads,
                       struct pg_ledger *ledger);

/* The compiler of most of the sampled code: each unit weighs as much as the ranges that start in it. */
void pg_find_main_producer(const struct pg_symbolizer *symbolizer, const struct pg_counters *counters, unsigned threads,
                           struct pg_producer *ret);
