/* A hash table of transitions and their counts that any number of threads use without a lock. Nothing ever leaves it.
 * A transition may lie in one of two slots, which share a cache line, and finds no room if both are taken. Threads that
 * race may add one transition twice, which does no harm, since the counts are summed in the end. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* No state is 0. A thread claims a slot by setting `next_state`, and publishes it by setting `state`. */
struct pg_shared_transition {
    _Atomic(uint64_t) state, branch, count, next_state;
};

/* Returns NULL if neither of the two slots at `pair` holds the transition. */
static inline struct pg_shared_transition *pg_shared_transition_find(struct pg_shared_transition *pair, uint64_t state,
                                                                     uint64_t branch)
{
    uint64_t other_state = atomic_load_explicit(&pair[1].state, memory_order_relaxed) ^ state;
    uint64_t other_branch = atomic_load_explicit(&pair[1].branch, memory_order_relaxed) ^ branch;

    /* Which slot it is cannot be predicted, so this does not branch on that. */
    struct pg_shared_transition *slot = pair + !(other_state | other_branch);
    bool is_found = atomic_load_explicit(&slot->state, memory_order_acquire) == state &&
                    atomic_load_explicit(&slot->branch, memory_order_relaxed) == branch;
    return is_found ? slot : NULL;
}

/* Returns NULL if both slots are taken. */
static inline struct pg_shared_transition *pg_shared_transition_add(struct pg_shared_transition *pair, uint64_t state,
                                                                    uint64_t branch, uint64_t next_state)
{
    for (struct pg_shared_transition *slot = pair; slot < pair + 2; slot++) {
        uint64_t unclaimed = 0;
        if (!atomic_load_explicit(&slot->next_state, memory_order_relaxed) &&
            atomic_compare_exchange_strong(&slot->next_state, &unclaimed, next_state)) {
            atomic_store_explicit(&slot->branch, branch, memory_order_relaxed);
            atomic_store_explicit(&slot->state, state, memory_order_release);
            return slot;
        }
    }
    return NULL;
}

/* The count saturates: every addition that wraps is followed by a store of the largest count. */
static inline void pg_shared_transition_count(struct pg_shared_transition *slot, uint64_t weight)
{
    if (atomic_fetch_add_explicit(&slot->count, weight, memory_order_relaxed) > UINT64_MAX - weight)
        atomic_store(&slot->count, UINT64_MAX);
}
