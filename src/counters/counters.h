/* How often each range of code ran and each branch was taken, in each calling context. Counters only add up, so the
 * order in which samples come makes no difference. */
#pragma once

#include <stdbool.h>

#include "base/names.h"
#include "base/sort.h"
#include "base/trie.h"
#include "binary/text.h"
#include "counters/first_times.h"
#include "counters/frames.h"
#include "counters/ledger.h"

/* A branch, or a range from its first instruction to its last. A branch's source may be PG_EXTERNAL. */
struct pg_counter {
    uint32_t to, from;
    uint64_t count;
};

struct pg_counter_slice {
    const struct pg_counter *items;
    size_t count;
};

struct pg_added_counter {
    struct pg_counter counter;
    uint32_t context;
};

struct pg_counter_set {
    PG_VEC(struct pg_added_counter) added;
    PG_VEC(struct pg_counter) summed;
    PG_VEC(size_t) starts; /* of each context in `summed`, and one more */
};

enum pg_context_kind {
    PG_CONTEXTS_NONE,
    PG_CONTEXTS_OF_CALLS,  /* the pcs of the calls on the stack */
    PG_CONTEXTS_OF_FRAMES, /* named frames, down to the function that holds the code */
};

struct pg_counters {
    enum pg_context_kind kind;
    struct pg_trie contexts;
    struct pg_frames frames;
    struct pg_names names;
    bool shortened; /* recursion and depth were dealt with already, as they are in counters that come from text */
    struct pg_counter_set ranges, branches;
    struct pg_first_times first_times; /* only for GCC's format */
    struct pg_ledger ledger;           /* of ranges: those read, and those dropped before they reached the counters */
};

static inline void pg_counter_add(struct pg_counter_set *tally, uint32_t context, uint32_t from, uint32_t to,
                                  uint64_t count)
{
    pg_vec_push(&tally->added, (struct pg_added_counter){{to, from, count}, context});
}

/* After settling: distinct spans, by `from` and then `to`. */
static inline struct pg_counter_slice pg_counters_in(const struct pg_counter_set *tally, size_t context)
{
    const size_t *start = tally->starts.items + context;
    return (struct pg_counter_slice){tally->summed.items + start[0], start[1] - start[0]};
}

/* Sums and sorts all that was added so far. */
struct pg_error *pg_counters_sum(struct pg_counters *counters, unsigned threads);

static inline bool pg_counters_used(const struct pg_counters *counters, size_t context)
{
    return pg_counters_in(&counters->ranges, context).count || pg_counters_in(&counters->branches, context).count;
}

void pg_counters_deinit(struct pg_counters *counters);
#define PG_AUTO_COUNTERS __attribute__((cleanup(pg_counters_deinit)))
