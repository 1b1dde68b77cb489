/* The order in which the pre-inliner visits functions: callers before callees, as LLVM finds it. */
#pragma once

#include "base/names.h"
#include "counters/counter_set.h"

/* Appends the name of every function of `calls`, which are those of pg_context_survey. Calls no more frequent than
 * `cold` do not constrain the order, unless it is 0. With `sort_cycles`, the functions of a cycle are ordered by their
 * most frequent calls. */
void pg_call_order(const struct pg_names *names, struct pg_counter_slice calls, uint64_t cold, bool sort_cycles,
                   unsigned threads, pg_u32s *ret);
