/* Converts counts between samples and events; periods.h explains the two units. */
#pragma once

#include "counters/counters.h"

/* Multiplies every count, also those of the ledger. The counters need not be summed. */
void pg_counters_multiply(struct pg_counters *counters, uint64_t factor);

/* Divides summed counters by their mean period, and leaves them without periods. The rounding depends on how the counts
 * are grouped, so call it only when the contexts have their final form. The counters' ledger is divided too. */
void pg_counters_to_samples(struct pg_counters *counters);

/* For a ledger whose ranges have all been entered as kept or dropped. If it balances, it still does after rounding. */
void pg_ledger_divide(struct pg_ledger *ledger, uint64_t divisor);
