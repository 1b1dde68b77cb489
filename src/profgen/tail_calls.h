/* Inferring the frames that tail calls take off the stack, from the calls and jumps that were sampled. */
#pragma once

#include "binary/functions.h"
#include "counters/counters.h"

struct pg_tail_visit {
    uint32_t query, paths;
    uint32_t jump, next; /* the first step of the only path */
};

struct pg_tail_calls {
    const struct pg_functions *functions;
    uint64_t max_depth;
    pg_keyeds calls; /* a call's pc and a function that it reached, packed */
    pg_keyeds jumps; /* a function and the pc of its tail call, packed; a function that it reached */
    struct pg_tail_visit *visits;
    bool *jumped_to;
    uint32_t query;
    struct pg_table answers; /* ids of `paths`, plus one */
    struct pg_trie paths;
};

void pg_tail_calls_init(struct pg_tail_calls *tails, const struct pg_functions *functions,
                        const struct pg_counter_set *branches, uint64_t max_depth);
void pg_tail_calls_deinit(struct pg_tail_calls *tails);

/* The id in `paths` of the tail calls that lead from a call to a function. It is 0 unless there is exactly one way. */
uint32_t pg_tail_calls_between(struct pg_tail_calls *tails, uint32_t call, const struct pg_function *function);
