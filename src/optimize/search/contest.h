/* Times several builds in turns, and chooses one of them.
 *
 * The first build is the default. It runs twice in each round, and the difference between its two series shows how much
 * of any difference is noise. The choice favours builds that were lucky in these runs, so their speed-ups overstate the
 * truth. Whoever reports the winner's gain must time the winner again. */
#pragma once

#include "optimize/compare/compare.h"

enum { PG_MAX_ENTRANTS = 12 };

/* Runs one test once with one build, and sets the run's cost and its seconds. */
typedef struct pg_error *pg_contest_task(void *context, size_t entrant, size_t test, struct pg_timed_run *ret);

struct pg_contest {
    size_t entrants, tests;               /* at least 2 and 1 */
    uint64_t code_sizes[PG_MAX_ENTRANTS]; /* in bytes */
    pg_contest_task *task;
    void *context;

    /* The budget is for the seconds of all runs together. It is exceeded only to finish a round, and to get
     * PG_LEAST_PAIRS rounds. */
    struct pg_compare_options options;
};

struct pg_contest_result {
    size_t winner, rounds;

    /* Over the default, as the geometric mean of the tests. The default's own is that of its duplicate. */
    struct pg_speedup speedups[PG_MAX_ENTRANTS];
};

/* The default wins, unless another build is clearly faster and is slower on no test. A build that is as fast as that
 * winner and has clearly less code wins instead. The first error of the task ends the contest. */
struct pg_error *pg_contest_hold(const struct pg_contest *contest, struct pg_contest_result *ret);
