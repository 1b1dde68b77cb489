/* Counts of pairs of addresses, by context. Adding a count only appends it to an array; summing then sorts the counts
 * and joins those of equal pairs. So the order in which they were added makes no difference. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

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

typedef PG_VEC(struct pg_added_counter) pg_added_counters;

/* A zeroed set is empty. */
struct pg_counter_set {
    pg_added_counters added;
    PG_VEC(pg_added_counters) taken;  /* what other sets added; like `added`, it waits to be summed */
    PG_VEC(struct pg_counter) summed; /* by context, then `from`, then `to` */
    PG_VEC(size_t) starts;            /* where each context starts in `summed`, and where the last one ends */
};

static inline void pg_counter_add(struct pg_counter_set *set, uint32_t context, uint32_t from, uint32_t to,
                                  uint64_t count)
{
    pg_vec_push(&set->added, (struct pg_added_counter){{to, from, count}, context});
}

/* Moves what was added to `from`, which was never summed, into `to` without copying it. Unless `context_ids` is NULL,
 * it gives for each context of `from` its id in `to`. */
void pg_counter_set_take(struct pg_counter_set *to, struct pg_counter_set *from, const uint32_t *context_ids);

/* Makes any sums wait to be summed again, so that pg_counter_set_mark_contexts and pg_counter_set_renumber see them. */
void pg_counter_set_reopen(struct pg_counter_set *set);

/* The number of counters that wait to be summed. */
static inline size_t pg_counter_set_waiting(const struct pg_counter_set *set)
{
    size_t count = set->added.count;
    PG_EACH (counters, &set->taken)
        count += counters->count;
    return count;
}

/* Sets the flag of each context that has a counter which waits to be summed. */
void pg_counter_set_mark_contexts(const struct pg_counter_set *set, bool *used);

/* Gives each counter that waits to be summed the context `context_ids[context]`. */
void pg_counter_set_renumber(struct pg_counter_set *set, const uint32_t *context_ids);

/* Adds all that waits to the sums. Every context's id is below `context_count`. */
void pg_counter_set_sum(struct pg_counter_set *set, size_t context_count, unsigned threads);

/* The sums of one context, by `from` and then `to`. A context that was made after the summing has none. */
static inline struct pg_counter_slice pg_counters_in(const struct pg_counter_set *set, size_t context)
{
    if (context + 1 >= set->starts.count)
        return (struct pg_counter_slice){0};
    const size_t *start = set->starts.items + context;
    return (struct pg_counter_slice){set->summed.items + start[0], start[1] - start[0]};
}

/* Empties a set that has been summed, but keeps the memory of its sums for the next ones. */
static inline void pg_counter_set_clear(struct pg_counter_set *set)
{
    set->summed.count = set->starts.count = 0;
}

void pg_counter_set_deinit(struct pg_counter_set *set);
