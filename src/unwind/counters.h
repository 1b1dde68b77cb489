/* How often each range of code ran and each branch was taken, in each calling context. Counters only add up, so the
 * order in which samples come makes no difference. */
#pragma once

#include <stdbool.h>

#include "base/ledger.h"
#include "base/sort.h"
#include "binary/text.h"
#include "unwind/first_times.h"
#include "unwind/trie.h"

/* A branch, or a range from its first instruction to its last. A branch's source may be PG_EXTERNAL. */
struct pg_span {
    uint32_t to, from;
    uint64_t count;
};

struct pg_spans {
    const struct pg_span *items;
    size_t count;
};

struct pg_tally_entry {
    struct pg_span span;
    uint32_t context;
};

struct pg_tally {
    PG_VEC(struct pg_tally_entry) added;
    PG_VEC(struct pg_span) settled;
    PG_VEC(size_t) starts; /* of each context in `settled`, and one more */
};

enum pg_context_kind {
    PG_CONTEXTS_NONE,
    PG_CONTEXTS_OF_CALLS,  /* the pcs of the calls on the stack */
    PG_CONTEXTS_OF_FRAMES, /* named frames, down to the function that holds the code */
};

struct pg_counters {
    enum pg_context_kind kind;
    struct pg_trie contexts;
    struct pg_tally ranges, branches;
    struct pg_first_times first_times; /* only for GCC's format */
    struct pg_ledger ledger;           /* of ranges: those read, and those dropped before they reached the counters */
};

static inline void pg_tally_add(struct pg_tally *tally, uint32_t context, uint32_t from, uint32_t to, uint64_t count)
{
    pg_vec_push(&tally->added, (struct pg_tally_entry){{to, from, count}, context});
}

/* After settling: distinct spans, by `from` and then `to`. */
static inline struct pg_spans pg_tally_of(const struct pg_tally *tally, size_t context)
{
    const size_t *start = tally->starts.items + context;
    return (struct pg_spans){tally->settled.items + start[0], start[1] - start[0]};
}

/* Sums and sorts all that was added so far. */
struct pg_error *pg_counters_settle(struct pg_counters *counters, unsigned threads);

static inline bool pg_counters_used(const struct pg_counters *counters, size_t context)
{
    return pg_tally_of(&counters->ranges, context).count || pg_tally_of(&counters->branches, context).count;
}

void pg_counters_deinit(struct pg_counters *counters);
#define PG_AUTO_COUNTERS __attribute__((cleanup(pg_counters_deinit)))
