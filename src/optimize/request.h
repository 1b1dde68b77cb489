/* What pg_optimize is asked to do, and its result. */
#pragma once

#include "base/warnings.h"
#include "optimize/compare/compare.h"
#include "optimize/recipe.h"

/* Lets the caller show the progress. */
struct pg_optimize_observer {
    void *context;
    void (*step)(void *context, const char *title);
    void (*command)(void *context, const char *line); /* a shell command that does what the step does */
    void (*note)(void *context, const char *text);
};

struct pg_optimize_request {
    /* The project's commands, each a line for the shell. */
    const char *build;
    const char *run;           /* the workload to train on */
    const char *test;          /* the workload to time; may be the same */
    const char *serve;         /* NULL, or a server that the workloads are a load for */
    double serve_wait_seconds; /* the longest wait for the server to listen */

    enum pg_recipe_kind kind;
    enum pg_post_link post_link;
    const char *profile, *recording; /* absolute paths of the files to write */
    double record_seconds;           /* a shorter workload is repeated for about this long */
    struct pg_compare_options timing;
    unsigned threads;

    const struct pg_jobs *jobs;
    const char *profgen; /* the path of the profgen command, which is started to record */
    struct pg_optimize_observer observer;
};

struct pg_post_link_result {
    const char *bolt;  /* the name of BOLT's program */
    pg_words files;    /* the files that the layout was made from */
    pg_words commands; /* lines for the shell, which apply BOLT to the build */
    bool is_timed, is_kept;
    struct pg_comparison comparison; /* with the build that has only the profile */
};

struct pg_optimize_result {
    enum pg_recipe_kind kind;  /* never PG_RECIPE_BEST */
    pg_buffer workload_errors; /* the end of the training workload's standard error in its trial */

    pg_words binaries;           /* the real paths of the profiled binaries, the most sampled first */
    uint64_t samples;            /* in those binaries */
    enum pg_compiler compiler;   /* of most of the sampled code */
    struct pg_build_flags flags; /* of the optimised build */

    bool is_checked; /* false if the project strips its binaries */
    double applies;  /* the share of the profile that fits the optimised build */

    struct pg_post_link_result post_link;
    struct pg_comparison comparison; /* of the baseline and the optimised build */
    bool timed_in_turns;

    pg_warnings warnings;
    struct pg_arena arena; /* holds the strings of the other members */
};
