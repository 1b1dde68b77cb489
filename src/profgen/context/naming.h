/* The contexts of a profile by lines. The unwinder knows only the calls on the stack, and one range of code can run
 * through several inlined functions, each of which has a context of its own. */
#pragma once

#include "counters/counters.h"
#include "profgen/context/recursion.h"
#include "profgen/symbolize/symbolizer.h"

/* Turns summed counters by stacks of calls into summed counters by named contexts, splitting the ranges wherever their
 * inlined callers change. Code without a known context goes under the empty one. The symbolizer's index must hold the
 * calls, the ranges and the sources of the branches. Each range is entered in `ledger` as kept or dropped. */
void pg_name_contexts(struct pg_counters *counters, const struct pg_symbolizer *symbolizer,
                      struct pg_context_limits limits, unsigned threads, struct pg_ledger *ledger);
