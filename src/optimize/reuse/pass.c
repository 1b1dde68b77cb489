#include "optimize/reuse/pass.h"

#include "optimize/probe_sections.h"
#include "optimize/rebuild.h"
#include "optimize/reuse/pass_flags.h"
#include "optimize/reuse/products.h"
#include "optimize/reuse/tree.h"
#include "optimize/transaction/files.h"
#include "os/clock.h"

struct runner {
    struct pg_reuse_state *state;
    struct pg_arena arena;
    struct pg_build_flags flags;
    struct pg_build build; /* the last run of the command */
    uint64_t began;
    bool has_flagged; /* some call of a compiler got the flags */

    /* A file that has not changed since this time is none that the command makes, or it would be current. It is 0 if
     * the command has not run with these flags. */
    uint64_t settled;
    struct pg_table current; /* the devices and inodes of the current products */
    struct pg_outdated outdated;
    size_t outdated_count; /* of compiled files, since the last run */
};

static void runner_deinit(struct runner *runner)
{
    pg_outdated_deinit(&runner->outdated);
    pg_table_deinit(&runner->current);
    pg_build_deinit(&runner->build);
    pg_build_flags_deinit(&runner->flags);
    pg_arena_deinit(&runner->arena);
}

uint64_t pg_pass_key(const struct pg_reuse_state *state, const struct pg_pass *pass)
{
    const uint64_t parts[] = {pass->plan.profile, pass->plan.layout, pass->keeps_probes, pass->maps_blocks};
    return pg_hash_more(state->history.committed, (struct pg_str){(const char *)parts, sizeof parts});
}

/* Returns their number. */
static size_t list_current(struct runner *runner)
{
    pg_table_deinit(&runner->current);
    runner->current = (struct pg_table){0};
    size_t count = 0;
    struct stat facts;
    PG_EACH (product, &runner->state->history.products)
        if (product->key == runner->state->key && pg_built_file_is_intact(product, &facts))
            pg_table_put_index(&runner->current, facts.st_ino, (uint32_t)facts.st_dev, count++);
    return count;
}

static void outdate_unless_current(struct runner *runner, const char *path, const struct stat *facts)
{
    if (S_ISREG(facts->st_mode) && !pg_table_get(&runner->current, facts->st_ino, (uint32_t)facts->st_dev) &&
        pg_file_is_compiled(path))
        runner->outdated_count += pg_outdate_compiled(&runner->outdated, path);
}

static struct pg_error *outdate_if_changed(void *context, const char *path, const struct stat *facts)
{
    struct runner *runner = context;
    uint64_t changed = pg_nanoseconds(facts->st_ctim) + (facts->st_ctim.tv_nsec ? 0 : 999999999);
    if (changed >= runner->settled && *pg_str_base_name(pg_str_of(path)).data != '.')
        outdate_unless_current(runner, path, facts);
    return NULL;
}

static struct pg_error *outdate_tree(struct runner *runner)
{
    const struct pg_history *history = &runner->state->history;
    list_current(runner);
    PG_TRY(pg_visit_files(history->project, history->directory, outdate_if_changed, runner));
    struct stat facts;
    PG_EACH (product, &history->products)
        if (product->key && lstat(product->path, &facts) == 0)
            PG_TRY(outdate_if_changed(runner, product->path, &facts));
    return NULL;
}

static struct pg_error *touch_if_source(void *context, const char *path, const struct stat *facts)
{
    (void)facts;
    if (pg_is_source_name(path))
        pg_outdate_by_source(&((struct runner *)context)->outdated, path);
    return NULL;
}

/* The log may show files with other flags that the working directory does not hold. */
static struct pg_error *outdate_inputs(struct runner *runner)
{
    struct pg_history *history = &runner->state->history;
    PG_CLEANUP(pg_names_deinit) struct pg_names cargo_directories = {0};
    list_current(runner);
    PG_EACH (file, &runner->build.files) {
        bool is_input = file->kind == PG_HOOK_OBJECT || file->kind == PG_HOOK_CRATE;
        PG_AUTO_FREE char *path = is_input || file->kind == PG_HOOK_OUTPUT ? pg_real_path(file->path) : NULL;
        struct stat facts;
        if (!path || stat(path, &facts) != 0)
            continue;
        PG_AUTO_FREE char *cargo = runner->settled ? NULL : pg_cargo_directory_of(path);
        if (cargo)
            pg_names_intern(&cargo_directories, pg_str_of(cargo));
        if (is_input && !pg_table_get(&runner->current, facts.st_ino, (uint32_t)facts.st_dev) &&
            (pg_names_find(&history->paths, pg_str_of(path)) ||
             (!runner->settled && pg_is_in_project(&runner->build, path))))
            outdate_unless_current(runner, path, &facts);
    }
    for (uint32_t id = 1; id < cargo_directories.all.count; id++)
        PG_TRY(pg_visit_files(pg_names_text(&cargo_directories, id).data, NULL, outdate_if_changed, runner));
    return NULL;
}

static void note_compilers(struct runner *runner)
{
    struct pg_reuse_state *state = runner->state;
    PG_EACH (call, &runner->build.calls) {
        state->has_compiled |= call->compiler != PG_COMPILER_UNKNOWN;
        runner->has_flagged |= call->got_flags;
    }
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++)
        if (runner->build.sources[compiler] && !pg_stored_profile_suits(&state->stored, compiler))
            state->other_compiler = compiler;
    if (state->other_compiler && runner->has_flagged)
        pg_history_mark(&state->history, pg_str_of(PG_MARK_MIXED_BUILD));
}

static bool uses_wrong_compiler(const struct pg_reuse_state *state)
{
    return state->other_compiler && !pg_history_has_mark(&state->history, pg_str_of(PG_MARK_MIXED_BUILD));
}

static struct pg_error *run_command(struct runner *runner)
{
    struct pg_reuse_state *state = runner->state;
    runner->outdated_count = 0;
    pg_build_deinit(&runner->build);
    struct pg_error *error = pg_build_run_or_skip(&state->jobs, state->request->argv, &runner->flags, &runner->build);
    note_compilers(runner);
    if (!error && runner->flags.removes_probes)
        error = pg_remove_probes_from_objects(&state->jobs, &runner->build);

    /* What the wrong compiler made has no flags, and must not pass for up to date. */
    if (uses_wrong_compiler(state))
        return error ? error : pg_stored_profile_refuse(&state->stored, state->other_compiler);
    return pg_error_first(error, pg_note_products(state, &runner->build, runner->began));
}

/* Whether a file that this command made in an earlier run is still in use. */
static bool keeps_earlier_product(const struct runner *runner)
{
    const struct pg_reuse_state *state = runner->state;
    PG_EACH (product, &state->history.products)
        if (product->is_logged && product->command == state->command && product->began < runner->began &&
            pg_is_current(state, product))
            return true;
    PG_EACH (file, &runner->build.files) {
        bool is_input = file->kind == PG_HOOK_OBJECT || file->kind == PG_HOOK_CRATE;
        PG_AUTO_FREE char *path = is_input ? pg_real_path(file->path) : NULL;
        uint32_t id = path ? pg_names_find(&state->history.paths, pg_str_of(path)) : 0;
        if (id && state->history.products.items[id - 1].began < runner->began)
            return true;
    }
    return false;
}

/* Whether the command or the environment names a directory that may be outside the working directory. */
static bool may_build_elsewhere(const char *const *argv)
{
    for (argv++; *argv; argv++)
        if (**argv == '/' || strstr(*argv, "..") || strstr(*argv, " /") || strstr(*argv, "=/") ||
            strstr(*argv, "-C/") || strpbrk(*argv, "$~\"'"))
            return true;
    return getenv("CARGO_TARGET_DIR") != NULL;
}

static struct pg_error *run_until_current(struct runner *runner)
{
    struct pg_reuse_state *state = runner->state;
    PG_TRY(outdate_tree(runner));
    PG_TRY(run_command(runner));

    /* The objects may lie elsewhere, where only the sources lead. */
    if (!runner->settled && !runner->build.files.count &&
        (!list_current(runner) || may_build_elsewhere(state->request->argv))) {
        PG_TRY(pg_visit_files(state->history.project, state->history.directory, touch_if_source, runner));
        PG_TRY(run_command(runner));
    }
    for (;;) {
        PG_TRY(outdate_inputs(runner));
        if (!runner->outdated_count)
            break;
        pg_reuse_note(state, pg_format("the build used files that were compiled without this profile; building again"));
        PG_TRY(run_command(runner));
    }
    if (!list_current(runner))
        return pg_error_new(
            PG_ERROR_USAGE,
            "the build compiled nothing that profgen could see, so the profile reached no compiler\n"
            "if it was up to date, " PG_ADVICE_TO_CLEAN "\n"
            "otherwise it ignored the flags: they reach the compiler through LD_PRELOAD, so the build must keep its "
            "environment, and may not compile in a container");
    state->is_incremental = keeps_earlier_product(runner);

    /* A file that stayed may be a ready-made library that is newer than the programs, which the build could not see. */
    return pg_outdated_restore(&runner->outdated) && state->is_incremental ? run_command(runner) : NULL;
}

struct pg_error *pg_run_pass(struct pg_reuse_state *state, struct pg_pass pass)
{
    state->pass = pass;
    state->key = pg_pass_key(state, &pass);
    state->has_compiled = state->has_new_binary = state->is_incremental = false;
    struct pg_known_command *command = pg_history_command(&state->history, state->command);
    PG_CLEANUP(runner_deinit) struct runner runner = {.state = state,
                                                      .began = pg_nanoseconds(pg_next_file_time()),
                                                      .settled = command->key == state->key ? command->ended : 0};
    pg_pass_flags(state, &runner.arena, &runner.flags);
    struct pg_error *error = run_until_current(&runner);
    if (!runner.settled || state->has_compiled)
        command->passed_millionths = 0;
    if (!error) {
        command->key = state->key;
        command->ended = pg_nanoseconds(pg_next_file_time());
    }
    return error;
}
