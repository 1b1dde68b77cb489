/* The function that a branch calls, under the name by which the compiler will look it up. */
#pragma once

#include "profgen/symbolize/symbolizer.h"

/* Names the entries of the functions that are marked as sampled. Call it once the functions and any probes are loaded.
 * With `for_gcc` the names come from the index of sources, and calls of specialised clones count. */
void pg_callees_find(struct pg_symbolizer *symbolizer, bool for_gcc, unsigned threads);

/* The name of the function that a branch to pc enters, or 0 if it enters none. */
static inline uint32_t pg_callee_at(const struct pg_symbolizer *symbolizer, uint32_t pc)
{
    return pg_table_get(&symbolizer->callees, pc, 0);
}
