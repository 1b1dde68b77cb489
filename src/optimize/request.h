/* What an optimisation is asked to do, and what came of it. */
#pragma once

#include "optimize/training.h"

struct pg_optimize_request {
    enum pg_recipe_kind kind;
    enum pg_post_link post_link;
    const char *profile, *recording; /* absolute paths of the files to write */
    double record_seconds;           /* a shorter workload is repeated for about this long */
    struct pg_compare_options timing;
    unsigned threads;
};

/* What came of the post-link stage. The texts are in the training's arena. */
struct pg_layout_result {
    const char *bolt;  /* the program's name */
    pg_words files;    /* that the layout was made from */
    pg_words commands; /* lines for the shell, which apply BOLT to the build */
    bool is_timed, is_kept;
    struct pg_comparison comparison; /* with the build that has only the profile */
};

struct pg_optimization {
    struct pg_training training;
    struct pg_build_flags flags; /* of the optimised build */

    pg_buffer workload_errors; /* the end of the training workload's standard error in its trial */

    bool is_checked; /* false if the project strips its binaries */
    double applies;  /* the share of the profile that fits the optimised build */

    struct pg_layout_result layout;

    struct pg_comparison comparison;
    bool timed_in_turns;
};
