/* How often each range of code ran and each branch was taken, in each calling context. Counters only add up, so the
 * order in which samples come makes no difference. */
#pragma once

#include "base/names.h"
#include "base/sort.h"
#include "base/trie.h"
#include "binary/text.h"
#include "binary/vtables.h"
#include "counters/context_trie.h"
#include "counters/counter_set.h"
#include "counters/first_times.h"
#include "counters/ledger.h"
#include "counters/periods.h"
#include "counters/tally.h"

/* What the id of a context stands for. The empty context is 0 in every kind. */
enum pg_context_kind {
    PG_CONTEXTS_NONE,
    PG_CONTEXTS_OF_CALLS,  /* a stack in `contexts`: the pcs of the calls, outermost first */
    PG_CONTEXTS_OF_FRAMES, /* a node of `named_contexts`: functions and call sites, down to the code's own function */
};

/* A zeroed struct is empty. */
struct pg_counters {
    enum pg_context_kind kind;
    struct pg_trie contexts;
    bool shortened; /* the stacks have had their recursion folded and their depth limited */
    struct pg_context_trie named_contexts;
    struct pg_names names; /* of the functions in `named_contexts` */
    struct pg_counter_set ranges, branches;
    struct pg_first_times first_times; /* only for GCC's format */
    struct pg_ledger ledger;           /* of ranges: those read, and those dropped before they reached the counters */

    struct pg_periods periods; /* if there are any, all counts are in events */
    bool lacks_some_periods;   /* samples without a period have been added to samples with one */

    /* Only for BOLT's format, where the unwinder counts these in place of ranges and branches; see bolt_traces.h. */
    struct pg_tally traces, mispredictions;

    /* Only with a recording of data accesses. `from` is the instruction, and `to` an index of the borrowed list. */
    struct pg_tally vtable_loads;
    const pg_vtables *vtables;
};

/* One more than the highest id of a context. */
static inline size_t pg_counters_context_count(const struct pg_counters *counters)
{
    return counters->kind == PG_CONTEXTS_OF_FRAMES ? pg_context_trie_size(&counters->named_contexts)
                                                   : pg_trie_size(&counters->contexts);
}

/* For counters that are now in events. `has_others` says whether samples without a period are among them, which must
 * have been multiplied by the mean period. */
void pg_counters_set_periods(struct pg_counters *counters, struct pg_periods periods, bool has_others);

/* Sums and sorts all that was added so far. */
void pg_counters_sum(struct pg_counters *counters, unsigned threads);

/* Whether a context has any sums. */
static inline bool pg_counters_used(const struct pg_counters *counters, size_t context)
{
    return pg_counters_in(&counters->ranges, context).count || pg_counters_in(&counters->branches, context).count;
}

void pg_counters_deinit(struct pg_counters *counters);
#define PG_AUTO_COUNTERS __attribute__((cleanup(pg_counters_deinit)))

/* Copies counters without contexts, summed or not, into empty counters. The copy is not summed. */
void pg_counters_copy_flat(struct pg_counters *to, const struct pg_counters *from);
