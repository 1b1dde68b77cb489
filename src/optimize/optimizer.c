#include "optimize/optimizer.h"

#include <unistd.h>

#include "optimize/rebuild.h"

void pg_optimizer_deinit(struct pg_optimizer *optimizer)
{
    pg_stash_deinit(&optimizer->baseline);
    pg_build_deinit(&optimizer->last_build);
    free(optimizer->obstacle);
}

void pg_optimizer_begin_step(const struct pg_optimizer *optimizer, const char *title)
{
    optimizer->workshop->observer.step(optimizer->workshop->observer.context, title);
}

void pg_optimizer_show_command(const struct pg_optimizer *optimizer, const char *line)
{
    optimizer->workshop->observer.command(optimizer->workshop->observer.context, line);
}

void pg_optimizer_note(const struct pg_optimizer *optimizer, char *text)
{
    optimizer->workshop->observer.note(optimizer->workshop->observer.context, text);
    free(text);
}

struct pg_error *pg_optimizer_note_obstacle(struct pg_optimizer *optimizer, struct pg_error *error)
{
    if (!error || pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    if (!optimizer->obstacle)
        optimizer->obstacle = strdup(pg_error_message(error));
    pg_error_destroy(error);
    return optimizer->obstacle ? NULL : pg_error_no_memory();
}

static void show_build(const struct pg_optimizer *optimizer, const struct pg_build_flags *flags)
{
    PG_CLEANUP(pg_arena_deinit) struct pg_arena arena = {0};
    PG_AUTO_FREE pg_words words = {0};
    PG_ADD_WORDS(&words, optimizer->workshop->profgen, "build");
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++)
        PG_EACH (flag, &flags->added[compiler]) {
            PG_AUTO_FREE char *option = pg_format("--%s=%s", pg_compiler_name(compiler), *flag);
            const char *lasting = pg_arena_copy(&arena, option, strlen(option));
            pg_vec_push(&words, lasting);
        }
    if (flags->keep_symbols)
        PG_ADD_WORDS(&words, "--keep-symbols");
    PG_ADD_WORDS(&words, "--", "sh", "-c", optimizer->workshop->project->build, NULL);
    pg_show_profgen_command(optimizer->workshop, words.items);
}

struct pg_error *pg_optimizer_build(struct pg_optimizer *optimizer, const struct pg_build_flags *flags)
{
    const struct pg_workshop *workshop = optimizer->workshop;
    if (flags)
        show_build(optimizer, flags);
    else
        pg_optimizer_show_command(optimizer, workshop->project->build);
    PG_CLEANUP(pg_build_deinit) struct pg_build earlier = optimizer->last_build;
    optimizer->last_build = (struct pg_build){0};
    optimizer->tree_is_unfinished = earlier.files.count > 0;
    struct pg_error *error = pg_rebuild(workshop->jobs, PG_SHELL_ARGV(workshop->project->build),
                                        flags ? flags : &(struct pg_build_flags){0}, &earlier, &optimizer->last_build);
    if (optimizer->result->training.binaries.count && access(optimizer->request->profile, F_OK) != 0) {
        pg_error_destroy(error);
        return pg_error_new(PG_ERROR_USAGE,
                            "the build deleted the profile %s\n"
                            "give an --output outside the folders that the build cleans",
                            optimizer->request->profile);
    }
    PG_TRY(error);
    optimizer->tree_is_unfinished &= flags != &optimizer->result->flags;
    pg_judge_rebuild(&earlier, &optimizer->last_build, workshop->warnings);
    size_t sources = pg_build_source_count(&optimizer->last_build);
    pg_optimizer_note(optimizer, pg_format("compiled %zu source file%s", sources, sources == 1 ? "" : "s"));
    return NULL;
}

struct turns {
    struct pg_optimizer *optimizer;
    struct pg_stash *before;
};

static struct pg_error *time_in_turn(void *context, enum pg_side side, struct pg_timed_run *ret)
{
    const struct turns *turns = context;
    const struct pg_workshop *workshop = turns->optimizer->workshop;
    struct pg_error *error = pg_stash_place(turns->before, side);
    if (!error) {
        PG_TRY(pg_run_workload(workshop, workshop->project->test, NULL, ret));
        const char *replaced = pg_stash_find_replaced(turns->before);
        error = replaced ? pg_error_new(PG_ERROR_SYSTEM, "the workload replaces %s", replaced) : NULL;
    }
    return error ? pg_error_first(pg_optimizer_note_obstacle(turns->optimizer, pg_error_copy(error)), error) : NULL;
}

struct pg_error *pg_optimizer_time_in_turns(struct pg_optimizer *optimizer, struct pg_stash *before,
                                            struct pg_comparison *ret)
{
    struct pg_error *error =
        pg_compare(time_in_turn, &(struct turns){optimizer, before}, &optimizer->request->timing, ret);
    if (optimizer->obstacle) {
        pg_error_destroy(error);
        error = NULL;
    }
    return pg_error_first(error, pg_stash_restore(before));
}
