/* Moving counters from stacks of calls to named contexts, on several threads. This is what profiles by lines and by
 * probes have in common; each says in a task what becomes of the counters of one stack. */
#pragma once

#include "base/threads.h"
#include "counters/counters.h"
#include "profgen/context/path.h"

/* One thread's state. */
struct pg_refiler {
    PG_OWN_CACHE_LINES;
    unsigned worker;
    struct pg_context_path path;
    struct pg_counter_set ranges, branches; /* take the new counters, under contexts from `path` */
    pg_u32s stacks;                         /* the ids of the prefixes of the current stack, and then its own */
    pg_u32s path_lengths;                   /* for each of those, how many steps of `path` stand for it */
};

struct pg_refiling {
    struct pg_context_limits limits;
    bool whole_discriminators;
    unsigned threads;
    void *context; /* for `add_call` and `refile` */

    /* Adds to the first `length` steps of the path those of the call at `pc`, and returns the new length. The call
     * before it on the stack is at `previous`, which is PG_EXTERNAL if there is none. */
    size_t (*add_call)(void *context, struct pg_refiler *refiler, size_t length, uint32_t previous, uint32_t pc);

    /* Files the counters of a stack, which the first `length` steps of the path stand for. */
    void (*refile)(void *context, struct pg_refiler *refiler, size_t length, uint32_t stack);
};

/* The counters must be summed, with stacks of calls as their contexts. Afterwards they are the sums of what was filed,
 * with named contexts. */
void pg_refile_counters(struct pg_counters *counters, const struct pg_refiling *refiling);
