/* Inferring the frames that tail calls take off the stack. If main calls f, and f jumps to g, a sample in g has only
 * main on its stack. When the sampled calls and jumps allow exactly one way from that call to g, the functions along it
 * are put back. */
#pragma once

#include "base/trie.h"
#include "profgen/context/tail_calls.h"

/* What one thread remembers between searches in one graph. A zeroed struct is ready. */
struct pg_tail_call_search {
    struct pg_trie ways;     /* each is the pcs of its jumps */
    struct pg_table answers; /* from a call and a function */
    struct pg_tail_visit *visits;
    uint32_t query;
    pg_u32s forward, backward;
};

/* The id in `search->ways` of the only way from the call at a pc to the function `goal`. It is 0, the empty way, if the
 * call reached that function directly, or if there is no way or more than one. */
uint32_t pg_tail_calls_between(struct pg_tail_call_search *search, const struct pg_tail_calls *graph, uint32_t call,
                               uint32_t goal);

void pg_tail_call_search_deinit(struct pg_tail_call_search *search);
