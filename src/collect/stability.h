/* Whether a recording has enough samples, judged by how well two halves of it would agree.
 *
 * Deal the samples into two halves at random, and count in each half how often each branch target is reached. The
 * stability is the share of all counts that the halves have in common, on average over all deals. It tends to 1 as a
 * recording grows, and small programs get there sooner than large ones.
 *
 * No deal is needed to know that average. If a target is reached c times in each of some samples, the difference
 * between the halves has the variance V = sum of c squared, and its expected size is about sqrt(2 V / pi). Where every
 * c is 1, V is simply the target's count. A loop raises c, since it fills one sample with the same few branches, and so
 * adds c (c - 1) to V. Only this excess must be gathered while reading, and one branch of each sample is enough to
 * estimate it: in a sample of n branches, a target is that branch's with the chance c / n, and then gets about n (c -
 * 1).
 *
 * For example, 100 samples that each hold 32 turns of one loop give a count of 3,200 and V = 100 * 32 * 32. The halves
 * differ by about 255, so the stability is 92%. The same count spread evenly over 800 targets gives 50%.
 *
 * The samples of one window of the software sampler resemble one another, so they are dealt together, and c is the
 * count in the whole window. They are known by following one another with the same time, which text does not keep.
 *
 * All sums are integers, so the result does not depend on the order in which the samples are counted. */
#pragma once

#include "base/table.h"
#include "unwind/unwinder.h"

/* A recording that is less stable than this is too short. docs/benchmarks.md has the calibration. */
#define PG_ENOUGH_STABILITY 0.8

struct pg_target_sum {
    uint32_t pc;
    uint64_t sum;
};

/* A sum for each of some branch targets. A zeroed struct is empty. */
struct pg_target_sums {
    PG_VEC(struct pg_target_sum) all;
    struct pg_table positions; /* by pc, counting from 1 */
};

void pg_target_sums_add(struct pg_target_sums *sums, uint32_t pc, uint64_t amount);
void pg_target_sums_merge(struct pg_target_sums *into, const struct pg_target_sums *from);
void pg_target_sums_multiply(struct pg_target_sums *sums, uint64_t factor);
void pg_target_sums_deinit(struct pg_target_sums *sums);

/* Adds what the loops in a sample, and the sample's window, contribute to the variance, if they lie in one of these
 * images of the binary. */
void pg_loop_excess_add(struct pg_target_sums *excess, const struct pg_batch *batch, const struct pg_sample *sample,
                        uint64_t weight, const struct pg_placement *placement, const struct pg_text *text);

/* The figures of several binaries add up. */
struct pg_stability {
    uint64_t counts, difference;
};

/* Adds one target. For samples that have only an address, a basic block takes its place, and has no excess. */
void pg_stability_add(struct pg_stability *stability, uint64_t count, uint64_t excess);

/* The counters need not be summed, and their contexts make no difference. The excess is in their unit. */
struct pg_stability pg_stability_measure(const struct pg_counters *counters, const struct pg_target_sums *excess);

/* From 0 to 1. Without counts it is 0. */
double pg_stability_share(struct pg_stability stability);
