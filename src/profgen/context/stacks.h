/* Shortening the unwinder's stacks of calls, as llvm-profgen does before it looks at a binary's pseudo-probes. */
#pragma once

#include "counters/counters.h"
#include "profgen/context/recursion.h"

/* The counters' contexts must be stacks of calls. Afterwards they wait to be summed, and the trie holds only the
 * shortened stacks that have counters. */
void pg_shorten_stacks(struct pg_counters *counters, struct pg_context_limits limits, unsigned threads);
