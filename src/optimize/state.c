#include "optimize/state.h"

#include <unistd.h>

#include "base/quote.h"
#include "binary/elf/elf_file.h"
#include "optimize/rebuild.h"
#include "optimize/transaction/files.h"
#include "os/output.h"

void pg_optimize_state_deinit(struct pg_optimize_state *state)
{
    pg_stash_deinit(&state->baseline);
    pg_build_deinit(&state->last_build);
    pg_baseline_deinit(&state->saved);
    pg_sources_deinit(&state->sources);
    PG_EACH (workload, &state->workloads)
        free(workload->outputs.steady_lines.items);
    free(state->workloads.items);
    pg_hooked_deinit(&state->workload_hook);
    free(state->recipes.items);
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

bool pg_can_go_on(const struct pg_optimize_state *state, const struct pg_error *error)
{
    struct pg_error *interrupt = pg_jobs_check_interrupt(state->request->jobs);
    bool can = !interrupt && !pg_error_is(error, PG_ERROR_NO_MEMORY);
    pg_error_destroy(interrupt);
    return can;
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

struct pg_error *pg_write_result_file(const struct pg_optimize_state *state, const char *path, struct pg_str bytes)
{
    PG_TRY(pg_transaction_claim(state->transaction, path));
    PG_TRY(pg_output_write(path, bytes));
    return pg_transaction_note_written(state->transaction);
}

uint64_t pg_hash_binaries(const struct pg_optimize_state *state)
{
    uint64_t hash = 0;
    PG_EACH (binary, &state->result->binaries)
        hash = hash * 31 + pg_file_hash(*binary);
    return hash;
}

uint64_t pg_code_size_of(const char *path)
{
    struct pg_elf *elf = pg_elf_try_open(path);
    uint64_t size = 0;
    for (size_t i = 0; elf && i < elf->sections.count; i++)
        size += pg_section_is_code(&elf->sections.items[i]) ? elf->sections.items[i].size : 0;
    pg_elf_close(elf);
    return size;
}

/* The build's command, followed by the workloads that compile. The argv ends in NULL. */
static void put_build_argv(const struct pg_optimize_state *state, pg_words *argv)
{
    const struct pg_run_options *options = &state->request->timing.run;
    PG_AUTO_FREE pg_words workloads = {0};
    PG_EACH (workload, &state->workloads) {
        if (workload->compiles && options->prepare)
            pg_vec_push(&workloads, options->prepare);
        if (workload->compiles)
            pg_vec_push(&workloads, workload->command);
    }
    PG_ADD_WORDS(argv, "/bin/sh", "-c");
    if (workloads.count)
        PG_ADD_WORDS(argv, options->ignores_failure
                               ? "sh -c \"$0\" && for command; do sh -c \"$command\" || :; done"
                               : "sh -c \"$0\" && for command; do sh -c \"$command\" || exit; done");
    pg_vec_push(argv, state->request->build);
    pg_vec_append(argv, workloads.items, workloads.count);
    pg_vec_push(argv, NULL);
}

static void show_build(const struct pg_optimize_state *state, const struct pg_build_flags *flags,
                       const pg_words *command)
{
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, "profgen", "build");
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++)
        PG_EACH (flag, &flags->added[compiler]) {
            const char *option = pg_keep_string(state, pg_format("--%s=%s", pg_compiler_name(compiler), *flag));
            pg_vec_push(&argv, option);
        }
    PG_EACH (source, &flags->excluded) {
        const char *option = pg_keep_string(state, pg_format("--except=%s", *source));
        pg_vec_push(&argv, option);
    }
    if (flags->keep_symbols)
        PG_ADD_WORDS(&argv, "--keep-symbols");
    if (flags->removes_probes)
        PG_ADD_WORDS(&argv, "--remove-probes");
    if (flags->links_agent)
        PG_ADD_WORDS(&argv, "--link-agent");
    if (flags->is_countable)
        PG_ADD_WORDS(&argv, "--countable");
    PG_ADD_WORDS(&argv, "--", "sh");
    pg_vec_append(&argv, command->items + 1, command->count - 1);
    pg_show_argv(state, argv.items);
}

struct pg_error *pg_build_project(struct pg_optimize_state *state, const struct pg_build_flags *flags)
{
    const struct pg_optimize_request *request = state->request;
    state->build_has_failed = false;
    PG_TRY(pg_sources_check(&state->sources, false));
    PG_AUTO_FREE pg_words command = {0};
    put_build_argv(state, &command);
    if (flags)
        show_build(state, flags, &command);
    else
        pg_show_command(state, request->build);
    state->has_added_flags |= flags != NULL;

    PG_CLEANUP(pg_build_deinit) struct pg_build build = {0};
    pg_baseline_before_build(&state->saved);
    struct pg_error *error = pg_rebuild(request->jobs, command.items, flags ? flags : &(struct pg_build_flags){0},
                                        &state->last_build, &build);
    struct pg_error *other =
        state->saved.is_saved ? pg_baseline_after_build(&state->saved, state->transaction, &build) : NULL;
    other = other ? other : pg_sources_check(&state->sources, true);
    if (!other && flags && state->result->binaries.count && access(request->profile, F_OK) != 0)
        other = pg_error_new(PG_ERROR_USAGE,
                             "the build deleted the profile %s\n"
                             "give an --output outside the directories that the build cleans",
                             request->profile);
    state->build_has_failed = error && !other;
    PG_TRY(pg_error_first(other, error));

    pg_hooked_deinit(&state->workload_hook);
    if (flags && state->workloads_always_compile)
        PG_TRY(pg_hooked_begin(&state->workload_hook, flags));
    pg_judge_rebuild(&state->last_build, &build, &state->result->warnings);
    pg_build_deinit(&state->last_build);
    state->last_build = build;
    build = (struct pg_build){0};
    size_t sources = pg_build_source_count(&state->last_build);
    pg_show_note(state, pg_format("compiled %zu source file%s", sources, sources == 1 ? "" : "s"));
    return NULL;
}
