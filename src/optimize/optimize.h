/* From an unchanged project to a build that is optimised with a profile, and the measured gain.
 *
 * The steps are: the project's own build, which is the baseline; a trial of the workloads; a build for sampling; the
 * recording; its conversion; the optimised build; a check that the profile fits it; and the timing. */
#pragma once

#include "optimize/training.h"

enum { PG_OPTIMIZE_STEPS = 8 };

struct pg_optimize_request {
    enum pg_recipe_kind kind;
    const char *profile, *recording; /* absolute paths of the files to write */
    double record_seconds;           /* a shorter workload is repeated for about this long */
    struct pg_compare_options timing;
    unsigned threads;
};

struct pg_optimization {
    struct pg_training training;
    struct pg_build_flags flags; /* of the optimised build */

    pg_buffer workload_errors; /* the end of the training workload's standard error in its trial */

    bool is_checked; /* false if the project strips its binaries */
    double applies;  /* the share of the profile that fits the optimised build */

    struct pg_comparison comparison;
    bool timed_in_turns;
};

/* Fills a zeroed result; release it after a failure too. After success, the project's tree holds the optimised build.
 * After a failure it holds the build that ran last, and there is a warning if that is not fit for release. */
struct pg_error *pg_optimize(const struct pg_workshop *workshop, const struct pg_optimize_request *request,
                             struct pg_optimization *ret);
void pg_optimization_deinit(struct pg_optimization *optimization);
