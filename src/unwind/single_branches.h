/* Counts samples that each hold a single branch, as Arm's Statistical Profiling Extension makes them.
 *
 * Every branch instruction that runs has the same chance of being sampled, whether it is taken or not. That gives two
 * ways to tell how often code ran, and each covers every instruction once:
 *
 *   forwards    from where a branch led, taken or not, up to the next branch instruction in the code
 *   backwards   from the previous target, which newer CPUs record, up to a branch that was taken
 *
 * Counting forwards needs the branches that were not taken, and counting backwards needs the previous targets. If a
 * recording has both, each sample is counted both ways, which is worth twice the samples. Its branch then counts twice,
 * to keep the proportion.
 *
 *   10: ...   14: cbz 30   18: ...   1c: b 40          Sample                  Forwards   Backwards
 *                                                      14 not taken, after 10  18-1c
 *                                                      1c->40, after 10        40-...     10-1c
 */
#pragma once

#include "unwind/placement.h"
#include "unwind/transitions.h"

/* What the samples of one recording have. */
struct pg_single_branch_forms {
    bool not_taken, previous_targets;
};

struct pg_single_branch {
    struct pg_pc_branch branch;
    uint32_t previous_target;
    uint64_t count;
};

/* One thread's samples of one binary in one recording. A zeroed tally is empty. */
struct pg_single_branches {
    PG_VEC(struct pg_single_branch) all;
    struct pg_table indexes;
};

/* Adds what the batch's samples have to *forms. */
void pg_single_branch_forms_add(struct pg_single_branch_forms *forms, const struct pg_batch *batch);

/* Takes a sample of a batch of single branches, unless its branch does not touch the binary. Returns whether it did. */
bool pg_single_branches_add(struct pg_single_branches *tally, const struct pg_binary *binary,
                            const struct pg_batch *batch, const struct pg_sample *sample, uint64_t weight,
                            const struct pg_placement *placement);

/* How much each sample adds to its branch's count. */
static inline unsigned pg_single_branch_weight(struct pg_single_branch_forms forms)
{
    return forms.not_taken && forms.previous_targets ? 2 : 1;
}

/* Adds to counters without contexts and to the stats. `for_layout` starts the range after a branch that was not taken
 * at the branch itself, so that the fall-through counts. */
void pg_single_branches_count(const struct pg_single_branches *tally, const struct pg_code *code,
                              struct pg_single_branch_forms forms, bool for_layout, struct pg_counters *counters,
                              struct pg_walk_stats *stats);

/* Leaves the tally empty. */
void pg_single_branches_deinit(struct pg_single_branches *tally);
