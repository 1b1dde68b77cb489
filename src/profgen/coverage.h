/* Overlapping ranges as runs of code that each have one count. */
#pragma once

#include "counters/counters.h"

struct pg_run {
    uint32_t start, end; /* the end is not included */
    uint64_t count;
};

struct pg_coverage {
    pg_keyeds edges;
    PG_VEC(struct pg_run) runs;
};

/* A count of 0 makes the code appear in a run all the same. */
static inline void pg_coverage_add(struct pg_coverage *coverage, uint32_t start, uint32_t end, uint64_t count)
{
    pg_vec_push(&coverage->edges, (struct pg_keyed){2 * (uint64_t)start + 1, count});
    pg_vec_push(&coverage->edges, (struct pg_keyed){2 * (uint64_t)end, count});
}

/* Replaces the runs with the sum of these ranges and those added since the last call. */
void pg_coverage_sum(struct pg_coverage *coverage, struct pg_counter_slice ranges);

void pg_coverage_deinit(struct pg_coverage *coverage);
