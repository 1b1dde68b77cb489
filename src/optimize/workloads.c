#include "optimize/workloads.h"

#include <math.h>

#include "optimize/workload_builds.h"

enum { MOST_RECORDED_ROUNDS = 2000, CONFIRMING_RUNS = 3 };

static struct pg_error *run_command(const struct pg_optimize_state *state, enum pg_metric metric,
                                    struct pg_run_request run, struct pg_timed_run *ret)
{
    const struct pg_optimize_request *request = state->request;
    PG_AUTO_FREE char *what = pg_format("the workload (%s)%s", run.command, run.what ? run.what : "");
    run.what = what;
    run.serve = request->serve;
    run.serve_wait_seconds = request->serve_wait_seconds;
    run.warnings = &state->result->warnings;
    struct pg_run_options options = request->timing.run;
    options.metric = metric;
    options.environment = state->workload_hook.environment.items;
    return pg_time_command(request->jobs, &options, &run, ret);
}

struct pg_error *pg_run_workload(const struct pg_optimize_state *state, const char *command, struct pg_timed_run *ret)
{
    return run_command(state, PG_METRIC_WALL, (struct pg_run_request){.command = command}, ret);
}

static void read_output(void *printed, FILE *output)
{
    pg_printed_read(printed, output);
}

/* Runs the workload with the build that is in place, and adds the run to the workload's history. */
static struct pg_error *observe(const struct pg_optimize_state *state, struct pg_known_workload *workload,
                                enum pg_side side, enum pg_metric metric, struct pg_timed_run *ret)
{
    PG_AUTO_FREE struct pg_printed printed = {0};
    bool is_first = workload->trains && !workload->outputs.runs[PG_BEFORE];
    struct pg_run_request run = {.command = workload->command,
                                 .what = side == PG_BEFORE ? " of the baseline" : " of the optimised build",
                                 .errors = is_first ? &state->result->workload_errors : NULL,
                                 .on_output = state->request->ignores_output ? NULL : read_output,
                                 .context = &printed};
    PG_TRY(run_command(state, metric, run, ret));
    pg_output_history_add(&workload->outputs, side, &printed, ret->status);
    return NULL;
}

static struct pg_known_workload *find_workload(const struct pg_optimize_state *state, const char *command)
{
    PG_EACH (workload, &state->workloads)
        if (strcmp(workload->command, command) == 0)
            return workload;
    return NULL;
}

static struct pg_error *run_verify(const struct pg_optimize_state *state, const char *what)
{
    if (!state->request->verify)
        return NULL;
    pg_show_command(state, state->request->verify);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = PG_SHELL_ARGV(state->request->verify)};
    return pg_job_run(state->request->jobs, &job, what);
}

struct pg_error *pg_try_workloads(struct pg_optimize_state *state)
{
    const struct pg_optimize_request *request = state->request;
    PG_EACH (command, &request->runs)
        if (!find_workload(state, *command))
            pg_vec_push(&state->workloads, (struct pg_known_workload){.command = *command, .trains = true});
    PG_EACH (command, &request->tests)
        if (!find_workload(state, *command))
            pg_vec_push(&state->workloads, (struct pg_known_workload){.command = *command});

    if (request->serve)
        pg_show_command(state, request->serve);
    PG_EACH (workload, &state->workloads) {
        pg_show_command(state, workload->command);
        struct pg_timed_run first, second;
        PG_TRY(pg_watch_workload_begin(state));
        PG_TRY(observe(state, workload, PG_BEFORE, PG_METRIC_WALL, &first));
        PG_TRY(pg_watch_workload_end(state, workload));
        if (workload->compiles)
            PG_TRY(pg_watch_workload_begin(state));

        /* If the metric cannot be measured, this finds out before the long builds. */
        PG_TRY(observe(state, workload, PG_BEFORE, request->timing.run.metric, &second));
        PG_TRY(pg_watch_workload_end(state, workload));
        workload->seconds = fmin(first.seconds, second.seconds);
        state->uses_background |= first.used_background || second.used_background;
        if (workload->outputs.varies)
            pg_show_note(state, pg_format("its output varies, so only the lines that stay the same are compared"));
    }
    double round_seconds = 0;
    PG_EACH (command, &request->runs)
        round_seconds += find_workload(state, *command)->seconds;
    state->rounds = (uint64_t)fmin(ceil(request->record_seconds / round_seconds), MOST_RECORDED_ROUNDS);
    return run_verify(state, "the verification of the baseline");
}

/* For builds that cannot take turns. */
static struct pg_error *install_by_building(struct pg_optimize_state *state, enum pg_side side)
{
    if (side != state->installed)
        PG_TRY(pg_build_project(state, side == PG_AFTER ? &state->result->flags : NULL));
    state->installed = side;
    return NULL;
}

/* An output can hold the time of day, which may not have changed between the baseline's runs so far. So the baseline
 * runs again before the optimised build is blamed. */
static struct pg_error *judge_output(struct pg_optimize_state *state, struct pg_known_workload *workload)
{
    if (!pg_output_history_differs(&workload->outputs))
        return NULL;
    state->installed = PG_AFTER;
    struct pg_error *error =
        state->why_no_turns ? install_by_building(state, PG_BEFORE) : pg_stash_place(&state->baseline, PG_BEFORE);
    for (int i = 0; !error && i < CONFIRMING_RUNS && pg_output_history_differs(&workload->outputs); i++)
        error = observe(state, workload, PG_BEFORE, PG_METRIC_WALL, &(struct pg_timed_run){0});
    PG_TRY(pg_error_first(error, pg_stash_restore(&state->baseline)));
    if (!pg_output_history_differs(&workload->outputs))
        return install_by_building(state, PG_AFTER);
    PG_TRY(pg_sources_check(&state->sources, false));
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "the output differs between the baseline and the optimised build: %s\n"
                        "the program may have undefined behaviour, or the compiler a bug; if only a time differs, "
                        "give --ignore-output",
                        workload->command);
}

struct pg_error *pg_verify_workloads(struct pg_optimize_state *state)
{
    PG_EACH (workload, &state->workloads) {
        pg_show_command(state, workload->command);
        pg_output_history_restart(&workload->outputs);
        PG_TRY(observe(state, workload, PG_AFTER, PG_METRIC_WALL, &(struct pg_timed_run){0}));
        PG_TRY(judge_output(state, workload));
    }
    return NULL;
}

struct pg_error *pg_verify_build(struct pg_optimize_state *state)
{
    PG_TRY(pg_verify_workloads(state));
    if (!state->request->verify)
        return NULL;
    uint64_t before = pg_hash_binaries(state);
    PG_TRY(run_verify(state, "the verification of the optimised build"));
    if (pg_hash_binaries(state) == before)
        return NULL;
    return pg_error_new(PG_ERROR_USAGE, "the --verify command replaced the optimised binaries\n"
                                        "let it test what the build made, without building that again");
}

struct timed_test {
    struct pg_optimize_state *state;
    struct pg_stash *before;
    const char *command;
    struct pg_known_workload *observed; /* NULL unless `before` is the baseline */
};

static struct pg_error *measure(const struct timed_test *timed, enum pg_side side, struct pg_timed_run *ret)
{
    enum pg_metric metric = timed->state->request->timing.run.metric;
    return timed->observed ? observe(timed->state, timed->observed, side, metric, ret)
                           : run_command(timed->state, metric, (struct pg_run_request){.command = timed->command}, ret);
}

static struct pg_error *check_not_replaced(const struct pg_stash *stash)
{
    const char *replaced = pg_stash_find_replaced(stash);
    return replaced ? pg_error_new(PG_ERROR_SYSTEM, "the workload replaces %s", replaced) : NULL;
}

/* Returns the error, which ends the timing, after noting it as the reason for having no turns. */
static struct pg_error *stop_turns(struct pg_optimize_state *state, struct pg_error *error)
{
    return error ? pg_error_first(pg_give_up_turns(state, pg_error_copy(error)), error) : NULL;
}

static struct pg_error *time_in_turn(void *context, enum pg_side side, struct pg_timed_run *ret)
{
    const struct timed_test *timed = context;
    struct pg_error *error = pg_stash_place(timed->before, side);
    if (!error) {
        PG_TRY(measure(timed, side, ret));
        error = check_not_replaced(timed->before);
    }
    return stop_turns(timed->state, error);
}

static struct pg_error *take_turns(struct timed_test timed, struct pg_comparison *ret)
{
    struct pg_error *error = pg_compare(time_in_turn, &timed, &timed.state->request->timing, ret);
    if (timed.state->why_no_turns) {
        pg_error_destroy(error);
        error = NULL;
    }
    return pg_error_first(error, pg_stash_restore(timed.before));
}

struct pg_error *pg_time_in_turns(struct pg_optimize_state *state, struct pg_stash *before, const char *command,
                                  struct pg_comparison *ret)
{
    return take_turns((struct timed_test){state, before, command, NULL}, ret);
}

struct pg_error *pg_time_stashed(struct pg_optimize_state *state, struct pg_stash *build, const char *command,
                                 struct pg_timed_run *ret)
{
    struct pg_known_workload *workload = find_workload(state, command);
    pg_output_history_restart(&workload->outputs);
    struct pg_error *no_turns = pg_stash_place(build, PG_BEFORE);
    struct pg_error *error =
        no_turns ? NULL : observe(state, workload, PG_AFTER, state->request->timing.run.metric, ret);
    if (!error && !no_turns)
        no_turns = check_not_replaced(build);
    error = pg_error_first(pg_stash_restore(build), error);
    PG_TRY(pg_error_first(error, stop_turns(state, no_turns)));

    /* If the baseline's output varies, one run of another build proves nothing. */
    return workload->outputs.varies ? NULL : judge_output(state, workload);
}

static struct pg_error *time_after_building(void *context, enum pg_side side, struct pg_timed_run *ret)
{
    const struct timed_test *timed = context;
    PG_TRY(install_by_building(timed->state, side));
    return measure(timed, side, ret);
}

static struct pg_error *time_test(struct timed_test timed, struct pg_comparison *ret)
{
    struct pg_optimize_state *state = timed.state;
    if (!state->why_no_turns)
        PG_TRY(take_turns(timed, ret));
    if (!state->why_no_turns)
        return NULL;
    if (state->result->timed_in_turns)
        pg_warn(&state->result->warnings,
                "the builds were timed one after the other, so the figure is less certain than its interval says\n"
                "they cannot take turns: %s",
                state->why_no_turns);
    state->result->timed_in_turns = false;
    pg_show_note(state, pg_format("the builds cannot take turns, so each is built again and then timed"));
    free(ret->pairs.items);
    *ret = (struct pg_comparison){0};
    struct pg_compare_options timing = state->request->timing;
    timing.one_after_the_other = true;
    state->installed = PG_AFTER;
    return pg_compare(time_after_building, &timed, &timing, ret);
}

struct pg_error *pg_time_tests(struct pg_optimize_state *state)
{
    state->result->timed_in_turns = true;
    PG_EACH (test, &state->result->tests) {
        struct pg_known_workload *workload = find_workload(state, test->command);
        pg_show_command(state, test->command);
        pg_output_history_restart(&workload->outputs);
        PG_TRY(time_test((struct timed_test){state, &state->baseline, test->command, workload}, &test->comparison));
        if (test->comparison.status_differs)
            return pg_error_new(PG_ERROR_BAD_INPUT,
                                "the workload (%s) of the optimised build ended with status %d, which the baseline "
                                "never did",
                                test->command, test->comparison.odd_status);
        PG_TRY(judge_output(state, workload));
    }
    return NULL;
}
