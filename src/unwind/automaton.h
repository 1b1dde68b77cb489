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
 * Among many threads the tables are small, and the same transitions come back again and again. So the threads then
 * share a larger table too (shared_table.h), where a transition is looked up and counted in one step. Only now and then
 * does a thread copy one into its own table, so that it is the frequent ones that get there. */
#pragma once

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

/* What the automatons of one binary share. Set the first two members, and zero the rest. */
struct pg_automaton_commons {
    size_t max_capacity;  /* the most slots that the table of one automaton may have */
    unsigned shared_bits; /* the shared table has 1 << shared_bits slots; 0 if there is to be none */

    pthread_mutex_t lock;                /* guards the making of the shared table */
    struct pg_shared_transition *shared; /* NULL until the table of an automaton is full */
    struct pg_transition_sums sums;
};

/* Empties the shared table into the sums, after all automatons have finished. */
void pg_automaton_commons_finish(struct pg_automaton_commons *commons, unsigned threads);
void pg_automaton_commons_deinit(struct pg_automaton_commons *commons);

/* One thread at a time may use it. */
struct pg_automaton {
    struct pg_unwind_rules rules;
    struct pg_automaton_commons *commons;
    uint64_t samples, ranges; /* that were walked, with their weights; a sample has one range less than branches */

    struct pg_transition_slot *slots;
    size_t count, capacity;
    uint64_t lookups;
    unsigned shift;         /* from a hash to a slot */
    pg_transitions evicted; /* they wait to be added to the sums */

    struct pg_shared_transition *shared; /* the commons' table, once its own is full */
    unsigned misses;
};

/* Fills a zeroed automaton. The commons must outlive it. */
void pg_automaton_init(struct pg_automaton *automaton, struct pg_unwind_rules rules,
                       struct pg_automaton_commons *commons);
void pg_automaton_deinit(struct pg_automaton *automaton);

/* Walks up to PG_WALKS_AT_ONCE samples. */
void pg_automaton_walk(struct pg_automaton *automaton, const struct pg_sample_walk *walks, size_t count);

/* Adds all that the automaton still holds to the sums. It cannot walk afterwards. */
void pg_automaton_finish(struct pg_automaton *automaton);
