/* Turns the automaton's transitions into counters of ranges and branches by context. */
#pragma once

#include "counters/counters.h"
#include "unwind/transition_sums.h"

/* What counters are for, if not for a compiler's profile. A layout of code needs no contexts, but every fall-through.
 */
enum pg_layout_use {
    PG_NO_LAYOUT,
    PG_LAYOUT_FROM_COUNTERS,
    PG_LAYOUT_FROM_TRACES, /* branch stacks give BOLT's traces in place of ranges and branches */
};

/* How well the samples fit the binary. Each number is weighted by how often the thing was seen. */
struct pg_walk_stats {
    uint64_t branches;        /* that touch the binary */
    uint64_t misplaced;       /* of those, the ones from or to the middle of an instruction, or from no branch */
    uint64_t ranges;          /* that touch the binary */
    uint64_t bogus_ranges;    /* of those, the ones that cannot have run */
    uint64_t calls;           /* that were undone while the stack was not lost */
    uint64_t unmatched_calls; /* of those, the ones where the stack had another caller or none */
};

void pg_walk_stats_add(struct pg_walk_stats *to, const struct pg_walk_stats *from);
void pg_walk_stats_divide(struct pg_walk_stats *stats, uint64_t divisor);

/* Adds to `branches` and `misplaced`. */
void pg_walk_stats_add_branch(struct pg_walk_stats *stats, const struct pg_code *code, struct pg_pc_branch branch,
                              uint64_t count);

/* Where the branch arrives once it has passed any thunks. PG_EXTERNAL for a thunk's own branch, which the branch into
 * the thunk stands for. */
uint32_t pg_counted_target(const struct pg_code *code, struct pg_pc_branch branch);

/* What the automatons of all threads have found in one binary. */
struct pg_walked {
    const struct pg_code *code;
    struct pg_context_trie *stacks; /* NULL without stacks */
    struct pg_transition_sums *sums;
    uint64_t samples, ranges; /* the sums of the automatons' */
};

/* Empties the sums into counters that have no contexts yet, without summing those, and adds to the stats. Branches that
 * leave the binary get no counter, since no compiler profile has a use for them, but they do get a trace. */
void pg_count_transitions(struct pg_walked walked, bool as_traces, unsigned threads, struct pg_counters *counters,
                          struct pg_walk_stats *stats);

/* The branch as a trace has it. That keeps an end in the PLT, but not one in the middle of an instruction. */
struct pg_tally_key pg_trace_of_branch(const struct pg_code *code, struct pg_pc_branch branch);
