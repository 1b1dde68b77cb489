/* Times two variants of a workload against each other, until the result is precise enough or the time is up. */
#pragma once

#include "optimize/compare/estimate.h"
#include "os/job.h"

enum pg_side { PG_BEFORE, PG_AFTER };

struct pg_timed_run {
    double seconds;
    uint64_t output_hash;
};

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
};

struct pg_comparison {
    PG_VEC(struct pg_timing_pair) pairs; /* first, for PG_AUTO_FREE */
    struct pg_speedup speedup;
    bool is_narrow;      /* otherwise the budget ended the comparison */
    bool output_differs; /* between the variants */
    bool output_varies;  /* between runs of one variant */
};

/* Fills a zeroed result. Each variant first runs once untimed, to fill the caches. After that the variants run in
 * pairs. Of every two pairs, one starts with each variant, in random order, so that neither a drift in the machine's
 * speed nor the place in the pair favours a variant. The first error of the task ends the comparison. */
struct pg_error *pg_compare(pg_timed_task *task, void *context, const struct pg_compare_options *options,
                            struct pg_comparison *ret);

/* Runs a command line in the shell, for a pg_timed_task. A status other than 0 is an error that names it as `what`.
 * Unless `errors` is NULL, the end of the command's standard error is appended to it. */
struct pg_error *pg_time_command(const struct pg_jobs *jobs, const char *command, const char *what, pg_buffer *errors,
                                 struct pg_timed_run *ret);
