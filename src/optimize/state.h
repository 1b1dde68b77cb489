/* The state of one run of pg_optimize, and the actions that its steps share. */
#pragma once

#include "optimize/request.h"
#include "optimize/stash.h"
#include "optimize/transaction/baseline.h"
#include "optimize/transaction/sources.h"

/* A command of the request's `runs` or `tests`. */
struct pg_known_workload {
    const char *command;
    bool trains;
    bool compiles;  /* see workload_builds.h */
    double seconds; /* with the baseline */
    struct pg_output_history outputs;
};

/* A sampled binary, which is kept with its recording if the run succeeds. */
struct pg_kept_binary {
    const char *recording, *original, *copy, *destination;
};

typedef PG_VEC(struct pg_kept_binary) pg_kept_binaries;

struct pg_optimize_state {
    const struct pg_optimize_request *request;
    struct pg_optimize_result *result;
    double began; /* from pg_seconds_now */

    struct pg_transaction *transaction;
    struct pg_baseline saved; /* for a rollback */
    struct pg_sources sources;
    pg_kept_binaries *kept_binaries;

    pg_recipes recipes;
    struct pg_build last_build; /* the last one that succeeded */
    bool has_added_flags;       /* some build with our flags has begun */
    bool build_has_failed;      /* the last build's own command failed */

    PG_VEC(struct pg_known_workload) workloads; /* each command once */
    uint64_t rounds;                            /* how often a recording repeats the training workloads */
    bool uses_background;                       /* a workload's processes go on after its shell has ended */
    bool samples_in_hardware;
    bool records_stacks;    /* in the training's recording */
    double namesakes_share; /* of the counts, which the last conversion dropped for a name that two functions have */
    bool workloads_always_compile;
    struct pg_hooked workload_hook; /* the environment of the workloads; empty unless they need the hook */

    struct pg_stash baseline;
    char *why_no_turns;     /* why the two builds cannot be timed in turns, or NULL */
    enum pg_side installed; /* without turns: the build that is in the tree */
};

void pg_optimize_state_deinit(struct pg_optimize_state *state);

/* These functions report progress to the request's observer. An argv ends in NULL. pg_show_note frees `text`. */
void pg_show_step(const struct pg_optimize_state *state, const char *title);
void pg_show_command(const struct pg_optimize_state *state, const char *line);
void pg_show_argv(const struct pg_optimize_state *state, const char *const *argv);
void pg_show_note(const struct pg_optimize_state *state, char *text);

/* Frees the string, and returns a copy that lasts as long as the result. */
const char *pg_keep_string(const struct pg_optimize_state *state, char *string);

/* Whether the run may go on in another way after this error. It may not after a signal or a lack of memory. */
bool pg_can_go_on(const struct pg_optimize_state *state, const struct pg_error *error);

/* Stores the error's message in `why_no_turns`, destroys the error and returns NULL, so that the run goes on. A lack of
 * memory is returned instead. Accepts NULL. */
struct pg_error *pg_give_up_turns(struct pg_optimize_state *state, struct pg_error *error);

/* Writes one of profgen's own outputs, so that a rollback puts back the earlier file. */
struct pg_error *pg_write_result_file(const struct pg_optimize_state *state, const char *path, struct pg_str bytes);

/* A hash of the sampled binaries that are now in the tree. */
uint64_t pg_hash_binaries(const struct pg_optimize_state *state);

/* The bytes of code in a binary, or 0 if it cannot be read. */
uint64_t pg_code_size_of(const char *path);

/* Builds the whole project again. If `flags` is NULL, the build has only the project's own flags. It is an error if a
 * source has changed since the baseline's build. */
struct pg_error *pg_build_project(struct pg_optimize_state *state, const struct pg_build_flags *flags);
