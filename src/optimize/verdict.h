/* The decisions of `optimize`: whether the optimised build prints the right output, and whether it stays. */
#pragma once

#include <stdio.h>

#include "base/sort.h"
#include "optimize/compare/compare.h"

/* The standard output of one run. Start with a zeroed one, and release it with PG_AUTO_FREE. */
struct pg_printed {
    pg_u64s lines; /* the hashes of the lines, ascending, each once */
    uint64_t hash; /* of all bytes */
};

void pg_printed_read(struct pg_printed *printed, FILE *output);

/* What one workload has printed in all runs of both builds. Start with a zeroed one, and add a baseline's run first. */
struct pg_output_history {
    pg_keyeds steady_lines; /* the lines of every baseline's run, each with the number of optimised runs that lack it */
    uint64_t first_hash;
    int first_status;
    bool varies, status_varies; /* between runs of the baseline */
    size_t runs[2];
    size_t unequal_runs, odd_statuses; /* optimised runs that differ from the baseline's first */
};

void pg_output_history_add(struct pg_output_history *history, enum pg_side side, const struct pg_printed *printed,
                           int status);

/* Forgets the optimised runs, so that another build can be judged. */
void pg_output_history_restart(struct pg_output_history *history);

/* If the baseline always prints the same, every optimised run must too. Otherwise only the lines that the baseline
 * always prints count, in any order. A line with a rounded time can be steady by chance, so a line counts as lost only
 * if most optimised runs lack it. The exit status must be the baseline's, unless that varies. */
bool pg_output_history_differs(const struct pg_output_history *history);

enum pg_outcome { PG_OUTCOME_FAILED, PG_OUTCOME_KEPT, PG_OUTCOME_SLOWER, PG_OUTCOME_BELOW_MINIMUM };

/* Judges a build that ran right by the speed-ups of its tests, of which there is at least one. No gain on one test
 * makes up for a loss on another, and every interval must start at `least_ratio` or above. *worst is the test that
 * decides. */
enum pg_outcome pg_judge_speedups(const struct pg_speedup *speedups, size_t count, double least_ratio, size_t *worst);
