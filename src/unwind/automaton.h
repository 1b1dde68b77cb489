/* The virtual unwinder: walks samples from their newest branch to their oldest, undoing calls and returns.
 *
 * It is an automaton that is built as it runs. A state is a call stack and the source of the newer branch. The first
 * time that a branch meets a state, the code is consulted; from then on the step is one lookup and one addition. */
#pragma once

#include "binary/code.h"
#include "counters/counters.h"

/* Samples that are walked side by side, so that their lookups wait for memory together. */
enum { PG_LANES = 32 };

/* States are stored scrambled, which saves the walk a multiplication. */
struct pg_transition {
    uint64_t state; /* 0 in a free slot */
    uint64_t branch, count, next_state;
};

struct pg_lane {
    uint64_t state, repeats;
    size_t first, count;
};

/* Weighted by how often each was seen. */
struct pg_walk_stats {
    uint64_t branches, misplaced; /* that touch the binary; of those, with an end that is no instruction or branch */
    uint64_t ranges, bogus_ranges;
    uint64_t calls, unmatched_calls; /* of the latter, the stack had another caller or none */
};

struct pg_automaton {
    const struct pg_code *code;
    bool with_stacks;
    struct pg_trie stacks; /* of the pcs of calls; PG_EXTERNAL stands for frames in other binaries */
    uint32_t lost_stack;
    struct pg_table range_verdicts, targets;
    struct pg_transition *steps;
    size_t step_count, step_capacity;
    unsigned shift;
    struct pg_lane lanes[PG_LANES];
    size_t lane_count;
    uint64_t samples, ranges; /* the weight that was added */
    pg_u64s branches;
    pg_u32s fresh; /* the targets that were first seen since the owner emptied this */
};

/* Fills a zeroed automaton. */
void pg_automaton_init(struct pg_automaton *automaton, const struct pg_code *code, bool with_stacks);
void pg_automaton_deinit(struct pg_automaton *automaton);

/* Room for the next sample's branches, each as pg_pack(to, from) with PG_EXTERNAL outside the binary's text. */
static inline uint64_t *pg_automaton_room(struct pg_automaton *automaton, size_t count)
{
    pg_vec_reserve(&automaton->branches, automaton->branches.count + count);
    return automaton->branches.items + automaton->branches.count;
}

/* Takes the branches just written. `callers` is an id of `stacks`, and `repeats` is not 0. */
void pg_automaton_add(struct pg_automaton *automaton, size_t count, uint32_t callers, uint64_t repeats);

/* Ends the walk, and fills zeroed counters, without settling them. */
void pg_automaton_finish(struct pg_automaton *automaton, struct pg_counters *ret, struct pg_walk_stats *stats);
