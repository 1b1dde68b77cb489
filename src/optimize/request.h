/* What pg_optimize is asked to do, and its result. */
#pragma once

#include "base/warnings.h"
#include "optimize/compare/compare.h"
#include "optimize/recipe.h"
#include "optimize/verdict.h"

/* Lets the caller show the progress. */
struct pg_optimize_observer {
    void *context;
    void (*step)(void *context, const char *title);   /* the title is a string literal */
    void (*command)(void *context, const char *line); /* a shell command that does what the step does */
    void (*note)(void *context, const char *text);
};

struct pg_optimize_request {
    /* The project's commands, each a line for the shell. */
    const char *build;
    pg_words runs;             /* the workloads to train on; at least one */
    pg_words tests;            /* the workloads to time; at least one, and they may be the same */
    const char *verify;        /* NULL, or the project's tests, which both builds must pass */
    const char *serve;         /* NULL, or a server that the workloads are a load for */
    double serve_wait_seconds; /* the longest wait for the server to listen */

    enum pg_recipe_kind kind;
    enum pg_effort effort;
    bool tries_lto; /* as PG_EFFORT_MAX does anyway */
    enum pg_post_link post_link;
    pg_words bolt_args;
    const char *sampler;             /* "auto", "hardware" or "software" */
    const char *profile, *recording; /* absolute paths of the files to write */
    double record_seconds;           /* a shorter workload is repeated for about this long */
    struct pg_compare_options timing;
    double least_ratio;  /* the speed-up that each test must show, or 0 */
    bool ignores_output; /* the builds may print different things */
    unsigned threads;

    const struct pg_jobs *jobs;
    const char *profgen; /* the path of the profgen command, which is started to record */
    struct pg_optimize_observer observer;
};

struct pg_candidate_result {
    struct pg_recipe recipe;
    const char *name;
    uint64_t code_size;      /* of the sampled binaries in bytes; 0 if they were not built */
    const char *why_dropped; /* NULL, or the message of the failure */
    const char *same_as;     /* NULL, or the name of a candidate that has the same binaries */
    bool is_chosen;

    /* NULL, or the name of the candidate that `speedup` is over. It comes from the runs that made the choice, and so is
     * likely to flatter the winner. */
    const char *timed_against;
    struct pg_speedup speedup;
};

struct pg_post_link_result {
    enum pg_post_link tool; /* the last one that was tried, if any */
    const char *bolt;       /* the name of BOLT's program */
    pg_words files;         /* the files that the layout was made from */
    pg_words commands;      /* lines for the shell, which apply BOLT to the build */
    bool is_timed, is_kept;
    const char *why_left_out;        /* NULL if the layout is kept */
    const char *strip_advice;        /* NULL, or a sentence on how to strip the binaries */
    struct pg_comparison comparison; /* with the build that has only the profile */
};

struct pg_test_result {
    const char *command;
    struct pg_comparison comparison; /* of the baseline and the optimised build */

    /* The share of the test's work that is in code which training never ran, or NaN if it is unknown, and the functions
     * with the most of that code. */
    double untrained;
    pg_words untrained_functions;
};

struct pg_optimize_result {
    enum pg_outcome outcome;
    bool is_restored; /* the baseline and the earlier profile were put back */

    enum pg_recipe_kind kind;  /* never PG_RECIPE_BEST */
    struct pg_recipe recipe;   /* the last one that was tried */
    const char *recipe_path;   /* of its file, if the build is kept */
    pg_buffer workload_errors; /* the end of the training workload's standard error in its trial */

    pg_words binaries;           /* the real paths of the profiled binaries, the most sampled first */
    uint64_t samples;            /* in those binaries */
    struct pg_producer producer; /* of most of the sampled code */
    struct pg_build_flags flags; /* of the optimised build */
    pg_words tuning_flags;       /* those of its flags for the producer that come from the recipe's tunings */

    PG_VEC(struct pg_candidate_result) candidates; /* the default first */

    bool is_checked; /* false if the project strips its binaries */
    double applies;  /* the share of the profile that fits the optimised build */

    struct pg_post_link_result post_link;
    uint64_t code_sizes[2]; /* of `binaries` in bytes, by enum pg_side; 0 if unknown */

    PG_VEC(struct pg_test_result) tests; /* in the order of the request */
    size_t worst_test;                   /* the one that decided the outcome */
    bool timed_in_turns;

    pg_warnings warnings;
    struct pg_arena arena; /* holds the strings of the other members */
};
