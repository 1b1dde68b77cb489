/* Applies the rules of unwinding (rules.h) to many samples, and counts.
 *
 * Programs repeat themselves, so the unwinder is a finite automaton that is built as it runs. The first time that a
 * branch meets a state, the rules are consulted and the transition is stored. From then on, undoing that branch is one
 * lookup in a hash table and one addition. Walking the example of rules.h twice stores four transitions, each with the
 * count 2. Ranges and contexts are only worked out at the end, once for each transition.
 *
 * These invariants hold, and test builds assert them:
 * 1. Each transition leads to the state that the rules give.
 * 2. The counts add up to the number of branches that were walked, each times its sample's weight.
 * 3. The table has room for every branch of a group of samples before their walk begins, so it never moves during one.
 */
#pragma once

#include "unwind/rules.h"

/* Samples are walked side by side in groups of up to this many, so that their lookups wait for memory together. */
enum { PG_WALKS_AT_ONCE = 32 };

/* The walk through one sample. */
struct pg_sample_walk {
    const struct pg_pc_branch *branches; /* newest first; one more must be readable after the last */
    size_t count;                        /* at least 1 */
    uint32_t stack;                      /* the sample's, as an id of the rules' stacks */
    uint64_t weight;                     /* at least 1 */
};

/* A branch, with the states on both sides of it. The branch is as it was given, even if it leaves the binary or has an
 * end in the PLT. The code from its target up to `after.source` ran straight through; the branch and that range
 * together are what BOLT calls a trace. */
struct pg_transition {
    struct pg_unwind_state after; /* in the program's time; the walk came from here */
    struct pg_pc_branch branch;
    uint64_t count;
    struct pg_unwind_state before;
};

struct pg_transitions {
    const struct pg_transition *items;
    size_t count;
};

/* One thread at a time may use it. */
struct pg_automaton {
    struct pg_unwind_rules rules;
    uint64_t samples, ranges; /* that were walked, with their weights; a sample has one range less than branches */

    union pg_transition_slot *slots;
    size_t count, capacity;
    unsigned shift; /* from a hash to a slot */
};

/* Fills a zeroed automaton. The code must outlive it. */
void pg_automaton_init(struct pg_automaton *automaton, const struct pg_code *code, bool with_stacks);
void pg_automaton_deinit(struct pg_automaton *automaton);

/* Walks up to PG_WALKS_AT_ONCE samples. */
void pg_automaton_walk(struct pg_automaton *automaton, const struct pg_sample_walk *walks, size_t count);

/* Lists the transitions, in no particular order, in memory that the automaton owns. It cannot walk afterwards. */
struct pg_transitions pg_automaton_finish(struct pg_automaton *automaton);
