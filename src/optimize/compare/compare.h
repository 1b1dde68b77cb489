/* Times two variants of a workload against each other, until the result is precise enough or the time is up. */
#pragma once

#include "optimize/compare/estimate.h"
#include "optimize/compare/run.h"

enum pg_side { PG_BEFORE, PG_AFTER };

/* Runs one variant once. */
typedef struct pg_error *pg_timed_task(void *context, enum pg_side side, struct pg_timed_run *ret);

struct pg_compare_options {
    double budget_seconds; /* exceeded only to finish a pair, and to get PG_LEAST_PAIRS */
    double precision;      /* the interval is narrow enough when it ends within this fraction of the estimate */
    double confidence;
    uint64_t seed; /* decides the order of the runs */

    /* Makes all runs of PG_BEFORE first, in half the budget, and then as many of PG_AFTER. It is for variants that
     * cannot take turns. The interval then misses any change in the machine's speed between the two halves. */
    bool one_after_the_other;

    struct pg_run_options run;
};

struct pg_comparison {
    PG_VEC(struct pg_timing_pair) pairs; /* first, for PG_AUTO_FREE */
    struct pg_speedup speedup;
    bool is_narrow;      /* otherwise the budget ended the comparison */
    bool output_differs; /* between the variants */
    bool output_varies;  /* between runs of one variant */
    bool status_differs; /* a run of PG_AFTER ended with a status that no run of PG_BEFORE had */
    int odd_status;      /* that status, as the shell gives it */
};

/* Fills a zeroed result. Each variant first runs once untimed, to fill the caches. After that the variants run in
 * pairs. Of every two pairs, one starts with each variant, in random order, so that neither a drift in the machine's
 * speed nor the place in the pair favours a variant. The first error of the task ends the comparison. */
struct pg_error *pg_compare(pg_timed_task *task, void *context, const struct pg_compare_options *options,
                            struct pg_comparison *ret);
