/* The state of one run of pg_optimize, and the actions that its steps share. */
#pragma once

#include "optimize/request.h"
#include "optimize/stash.h"

struct pg_optimize_state {
    const struct pg_optimize_request *request;
    struct pg_optimize_result *result;
    struct pg_build last_build;
    struct pg_stash baseline;
    char *why_no_turns;      /* why the two builds cannot be timed in turns, or NULL */
    enum pg_side installed;  /* without turns: the build that is in the tree */
    bool tree_is_unfinished; /* a build with our flags has begun, and the optimised one is not in place */
};

void pg_optimize_state_deinit(struct pg_optimize_state *state);

/* These functions report progress to the request's observer. An argv ends in NULL. pg_show_note frees `text`. */
void pg_show_step(const struct pg_optimize_state *state, const char *title);
void pg_show_command(const struct pg_optimize_state *state, const char *line);
void pg_show_argv(const struct pg_optimize_state *state, const char *const *argv);
void pg_show_note(const struct pg_optimize_state *state, char *text);

/* Frees the string, and returns a copy that lasts as long as the result. */
const char *pg_keep_string(const struct pg_optimize_state *state, char *string);

/* Stores the error's message in `why_no_turns`, destroys the error and returns NULL, so that the run goes on. A lack of
 * memory is returned instead. Accepts NULL. */
struct pg_error *pg_give_up_turns(struct pg_optimize_state *state, struct pg_error *error);

/* Builds the whole project again. If `flags` is NULL, the build has only the project's own flags. */
struct pg_error *pg_build_project(struct pg_optimize_state *state, const struct pg_build_flags *flags);

/* Times one of the project's workloads. A server is started for it and stopped again, outside the measured time.
 * `errors` is as for pg_time_command. */
struct pg_error *pg_run_workload(const struct pg_optimize_state *state, const char *command, pg_buffer *errors,
                                 struct pg_timed_run *ret);

/* Times the build in the tree against the one in the stash. `why_no_turns` must be NULL. If it is set afterwards, the
 * call has still succeeded, but the comparison means nothing. */
struct pg_error *pg_time_in_turns(struct pg_optimize_state *state, struct pg_stash *before, struct pg_comparison *ret);
