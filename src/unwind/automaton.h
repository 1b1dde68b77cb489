/* Applies the rules of unwinding (rules.h) to one thread's samples, and counts.
 *
 * Programs repeat themselves, so the unwinder is a finite automaton that is built as it runs. The first time that a
 * branch meets a state, the rules are consulted and the transition is stored. From then on, undoing that branch is one
 * lookup in a hash table and one addition. Walking the example of rules.h twice stores four transitions, each with the
 * count 2. Ranges and contexts are only worked out at the end, once for each transition.
 *
 * The table is a cache of a limited size, so that a further thread costs little memory. A transition may lie in one of
 * two slots, which share a cache line. If both are taken, the transition with the lower count is evicted, and its count
 * goes to the sums that all threads share (transition_sums.h). So threads write to shared memory only for the
 * transitions that are rare.
 *
 * Among many threads the tables are small, and the same transitions come back again and again. The threads then also
 * share a cache of the stacks that transitions lead to, which saves consulting the rules. */
#pragma once

#include "base/shared_cache.h"
#include "unwind/transition_sums.h"

/* Samples are walked side by side in groups of up to this many, so that their lookups wait for memory together. */
enum { PG_WALKS_AT_ONCE = 32 };

/* The walk through one sample. */
struct pg_sample_walk {
    const struct pg_pc_branch *branches; /* newest first; one more must be readable after the last */
    size_t count;                        /* at least 1 */
    uint32_t stack;                      /* the sample's, as an id of the rules' stacks */
    uint64_t weight;                     /* at least 1 */
};

/* What the automatons of one binary share. A zeroed struct is ready. */
struct pg_automaton_commons {
    struct pg_shared_cache next_stacks; /* optional */
    struct pg_transition_sums sums;
};

/* One thread at a time may use it. */
struct pg_automaton {
    struct pg_unwind_rules rules;
    struct pg_automaton_commons *commons;
    uint64_t samples, ranges; /* that were walked, with their weights; a sample has one range less than branches */

    struct pg_transition_slot *slots;
    size_t count, capacity, max_capacity;
    unsigned shift;         /* from a hash to a slot */
    pg_transitions evicted; /* they wait to be added to the sums */
};

/* Fills a zeroed automaton, whose table will have at most `max_bytes`. The commons must outlive it. */
void pg_automaton_init(struct pg_automaton *automaton, struct pg_unwind_rules rules,
                       struct pg_automaton_commons *commons, size_t max_bytes);
void pg_automaton_deinit(struct pg_automaton *automaton);

/* Walks up to PG_WALKS_AT_ONCE samples. */
void pg_automaton_walk(struct pg_automaton *automaton, const struct pg_sample_walk *walks, size_t count);

/* Adds all that the automaton still holds to the sums. It cannot walk afterwards. */
void pg_automaton_finish(struct pg_automaton *automaton);
