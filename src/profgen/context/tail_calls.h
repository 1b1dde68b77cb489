/* The graph of the calls and tail calls that were sampled. Functions are given by their indexes in pg_functions. */
#pragma once

#include "base/groups.h"
#include "binary/functions.h"
#include "counters/counter_set.h"

struct pg_tail_call {
    uint32_t pc, from, to;
};

/* A zeroed graph is empty. Once it is filled, threads may share it. */
struct pg_tail_calls {
    pg_keyeds calls;                    /* the pc of a call in the key, and a function that it reached; sorted */
    PG_VEC(struct pg_tail_call) jumps;  /* by `from`, then `pc`, then `to` */
    struct pg_groups leaving, entering; /* the jumps of each function, as indexes of `jumps` */
    uint64_t max_depth;                 /* the most tail calls that a way may have */
};

/* Fills a zeroed graph from summed branches. */
void pg_tail_calls_init(struct pg_tail_calls *graph, const struct pg_functions *functions,
                        const struct pg_counter_set *branches, uint64_t max_depth, unsigned threads);

/* The last step of pg_tail_calls_init: puts `calls` and `jumps`, which may hold repeats, in order, and groups the
 * jumps. */
void pg_tail_calls_finish(struct pg_tail_calls *graph, size_t function_count, uint64_t max_depth);

void pg_tail_calls_deinit(struct pg_tail_calls *graph);
