#include "optimize/state.h"

#include <unistd.h>

#include "base/quote.h"
#include "optimize/rebuild.h"
#include "optimize/server.h"

void pg_optimize_state_deinit(struct pg_optimize_state *state)
{
    pg_stash_deinit(&state->baseline);
    pg_build_deinit(&state->last_build);
    free(state->why_no_turns);
}

void pg_show_step(const struct pg_optimize_state *state, const char *title)
{
    state->request->observer.step(state->request->observer.context, title);
}

void pg_show_command(const struct pg_optimize_state *state, const char *line)
{
    state->request->observer.command(state->request->observer.context, line);
}

void pg_show_argv(const struct pg_optimize_state *state, const char *const *argv)
{
    PG_AUTO_FREE pg_buffer line = {0};
    pg_buffer_shell_words(&line, argv);
    pg_vec_push(&line, '\0');
    pg_show_command(state, line.items);
}

const char *pg_keep_string(const struct pg_optimize_state *state, char *string)
{
    PG_AUTO_FREE char *taken = string;
    return pg_arena_copy(&state->result->arena, taken, strlen(taken));
}

void pg_show_note(const struct pg_optimize_state *state, char *text)
{
    state->request->observer.note(state->request->observer.context, text);
    free(text);
}

struct pg_error *pg_give_up_turns(struct pg_optimize_state *state, struct pg_error *error)
{
    if (!error || pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    if (!state->why_no_turns)
        state->why_no_turns = strdup(pg_error_message(error));
    pg_error_destroy(error);
    return state->why_no_turns ? NULL : pg_error_no_memory();
}

static void show_build(const struct pg_optimize_state *state, const struct pg_build_flags *flags)
{
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, "profgen", "build");
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++)
        PG_EACH (flag, &flags->added[compiler]) {
            const char *option = pg_keep_string(state, pg_format("--%s=%s", pg_compiler_name(compiler), *flag));
            pg_vec_push(&argv, option);
        }
    if (flags->keep_symbols)
        PG_ADD_WORDS(&argv, "--keep-symbols");
    PG_ADD_WORDS(&argv, "--", "sh", "-c", state->request->build, NULL);
    pg_show_argv(state, argv.items);
}

struct pg_error *pg_build_project(struct pg_optimize_state *state, const struct pg_build_flags *flags)
{
    if (flags)
        show_build(state, flags);
    else
        pg_show_command(state, state->request->build);
    PG_CLEANUP(pg_build_deinit) struct pg_build earlier = state->last_build;
    state->last_build = (struct pg_build){0};
    state->tree_is_unfinished = earlier.files.count > 0;
    struct pg_error *error = pg_rebuild(state->request->jobs, PG_SHELL_ARGV(state->request->build),
                                        flags ? flags : &(struct pg_build_flags){0}, &earlier, &state->last_build);
    if (state->result->binaries.count && access(state->request->profile, F_OK) != 0) {
        pg_error_destroy(error);
        return pg_error_new(PG_ERROR_USAGE,
                            "the build deleted the profile %s\n"
                            "give an --output outside the directories that the build cleans",
                            state->request->profile);
    }
    PG_TRY(error);
    state->tree_is_unfinished &= flags != &state->result->flags;
    pg_judge_rebuild(&earlier, &state->last_build, &state->result->warnings);
    size_t sources = pg_build_source_count(&state->last_build);
    pg_show_note(state, pg_format("compiled %zu source file%s", sources, sources == 1 ? "" : "s"));
    return NULL;
}

struct turns {
    struct pg_optimize_state *state;
    struct pg_stash *before;
};

static struct pg_error *time_in_turn(void *context, enum pg_side side, struct pg_timed_run *ret)
{
    const struct turns *turns = context;
    struct pg_optimize_state *state = turns->state;
    struct pg_error *error = pg_stash_place(turns->before, side);
    if (!error) {
        PG_TRY(pg_run_workload(state, state->request->test, NULL, ret));
        const char *replaced = pg_stash_find_replaced(turns->before);
        error = replaced ? pg_error_new(PG_ERROR_SYSTEM, "the workload replaces %s", replaced) : NULL;
    }
    return error ? pg_error_first(pg_give_up_turns(state, pg_error_copy(error)), error) : NULL;
}

struct pg_error *pg_time_in_turns(struct pg_optimize_state *state, struct pg_stash *before, struct pg_comparison *ret)
{
    struct pg_error *error = pg_compare(time_in_turn, &(struct turns){state, before}, &state->request->timing, ret);
    if (state->why_no_turns) {
        pg_error_destroy(error);
        error = NULL;
    }
    return pg_error_first(error, pg_stash_restore(before));
}

struct pg_error *pg_run_workload(const struct pg_optimize_state *state, const char *command, pg_buffer *errors,
                                 struct pg_timed_run *ret)
{
    const struct pg_optimize_request *request = state->request;
    PG_AUTO_FREE char *what = pg_format("the workload (%s)", command);
    if (!request->serve)
        return pg_time_command(request->jobs, command, what, errors, ret);
    PG_CLEANUP(pg_server_deinit) struct pg_server server = {.wait_seconds = request->serve_wait_seconds,
                                                            .job.argv = PG_SHELL_ARGV(request->serve)};
    PG_TRY(pg_server_start(request->jobs, &server));
    return pg_server_stop(&server, pg_time_command(request->jobs, command, what, errors, ret));
}
