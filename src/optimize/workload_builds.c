#include "optimize/workload_builds.h"

#include "base/names.h"

struct pg_error *pg_watch_workload_begin(struct pg_optimize_state *state)
{
    pg_hooked_deinit(&state->workload_hook);
    if (state->request->serve)
        return NULL;
    return pg_hooked_begin(&state->workload_hook, &(struct pg_build_flags){.logs_programs = true});
}

static bool was_started(const struct pg_names *programs, const char *path)
{
    PG_AUTO_FREE char *real = pg_real_path(path);
    return real && pg_names_find(programs, pg_str_of(real));
}

/* A compiler's run may as well be the work that is measured, as when the project is a build tool. So the workload must
 * start a program after compiling it, or link what the build has compiled. The second rule covers static programs,
 * whose start the hook cannot see, and programs that are renamed before they run. */
static bool builds_own_program(const struct pg_build *baseline, const struct pg_build *run)
{
    PG_CLEANUP(pg_names_deinit) struct pg_names programs = {0};
    PG_EACH (file, &run->files)
        if (file->kind == PG_HOOK_PROGRAM)
            pg_names_intern(&programs, pg_str_of(file->path));
    PG_EACH (call, &run->calls) {
        for (size_t i = 0; call->links && i < call->file_count; i++) {
            const struct pg_build_file *file = &call->files[i];
            bool is_input = file->kind == PG_HOOK_OBJECT || file->kind == PG_HOOK_CRATE;
            if (file->kind == PG_HOOK_OUTPUT
                    ? was_started(&programs, file->path)
                    : is_input && pg_build_made(baseline, file->path) && !pg_changed_since(file->path, baseline->ended))
                return true;
        }
    }
    return false;
}

/* What was learned from the baseline's build must now include the workload's files. */
static struct pg_error *extend_baseline(struct pg_optimize_state *state)
{
    PG_TRY(pg_hooked_end(&state->workload_hook, &state->last_build));
    PG_TRY(pg_sources_list(&state->sources, state->transaction, &state->last_build));
    state->recipes.count = 0;
    PG_TRY(pg_recipes_choose(&state->last_build, state->request->post_link, state->request->kind, &state->recipes));
    pg_stash_deinit(&state->baseline);
    state->baseline = (struct pg_stash){0};
    return pg_give_up_turns(state, pg_stash_fill(&state->baseline, state->transaction, &state->last_build));
}

static struct pg_error *judge_run(struct pg_optimize_state *state, struct pg_known_workload *workload)
{
    PG_CLEANUP(pg_build_deinit) struct pg_build run = {0};
    PG_TRY(pg_hooked_end(&state->workload_hook, &run));
    if (!builds_own_program(&state->last_build, &run))
        return NULL;
    if (!workload->compiles) {
        workload->compiles = true;
        pg_show_note(state, pg_format("it compiles a program of its own, so it also runs at the end of each build"));
        return extend_baseline(state);
    }
    state->workloads_always_compile = true;
    pg_warn(&state->result->warnings,
            "the workload (%s) compiles in every run, so its time includes the compiler's\n"
            "let the build compile the program, or let the workload compile only what is out of date",
            workload->command);
    return pg_give_up_turns(state, pg_error_new(PG_ERROR_USAGE, "the workload compiles its program in every run"));
}

struct pg_error *pg_watch_workload_end(struct pg_optimize_state *state, struct pg_known_workload *workload)
{
    struct pg_error *error = state->workload_hook.environment.count ? judge_run(state, workload) : NULL;
    pg_hooked_deinit(&state->workload_hook);
    return error;
}
