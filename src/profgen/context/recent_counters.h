/* Many stacks have the same named context, above all in a recursion. Adding a count to an equal counter that was added
 * lately costs much less than appending it and summing the two afterwards. */
#pragma once

#include "base/count.h"
#include "base/table.h"
#include "counters/counter_set.h"

/* A cache from the hash of a counter to its index among those added to one set. Release it with free(slots). */
struct pg_recent_counters {
    struct pg_recent_counter {
        uint32_t hash, index;
    } *slots;
    unsigned shift; /* from a hash to a slot */
};

/* For about so many counters to come. */
static inline struct pg_recent_counters pg_recent_counters_for(size_t expected)
{
    enum { FEWEST_BITS = 4, MOST_BITS = 13, COUNTERS_PER_SLOT = 4 };
    unsigned bits = FEWEST_BITS;
    while (bits < MOST_BITS && (size_t)COUNTERS_PER_SLOT << bits < expected)
        bits++;
    return (struct pg_recent_counters){pg_alloc((size_t)1 << bits, sizeof(struct pg_recent_counter)), 64 - bits};
}

/* Has the same effect on the sums as pg_counter_add. */
static inline void pg_recent_counters_add(struct pg_recent_counters *recent, struct pg_counter_set *set,
                                          struct pg_added_counter added)
{
    uint64_t hash = pg_pack(added.counter.from, added.counter.to) + added.context * 0xc2b2ae3d27d4eb4f;
    hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    struct pg_recent_counter *slot = &recent->slots[hash >> recent->shift];
    if (slot->hash == (uint32_t)hash && slot->index < set->added.count) {
        struct pg_added_counter *known = &set->added.items[slot->index];
        if (known->context == added.context && known->counter.from == added.counter.from &&
            known->counter.to == added.counter.to) {
            pg_count_add(&known->counter.count, added.counter.count);
            return;
        }
    }
    *slot = (struct pg_recent_counter){(uint32_t)hash, (uint32_t)set->added.count};
    pg_vec_push(&set->added, added);
}
