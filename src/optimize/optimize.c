#include "optimize/optimize.h"

#include <math.h>
#include <unistd.h>

#include "check/check.h"
#include "optimize/coverage.h"
#include "optimize/kept_binaries.h"
#include "optimize/post_link.h"
#include "optimize/rebuild.h"
#include "optimize/sampling.h"
#include "optimize/static_names.h"
#include "optimize/training.h"
#include "optimize/unstripped.h"
#include "optimize/workloads.h"

static struct pg_error *begin(struct pg_optimize_state *state)
{
    PG_EACH (command, &state->request->tests)
        pg_vec_push(&state->result->tests, (struct pg_test_result){.command = *command, .untrained = NAN});
    PG_TRY(pg_transaction_begin(state->transaction, state->request->profile));
    if (state->transaction->has_repaired)
        pg_warn(&state->result->warnings, "an earlier run was killed here; its baseline and the profile from before it "
                                          "have been put back");

    /* The repaired tree is up to date, and the first build must still compile everything. */
    PG_EACH (source, &state->transaction->repaired_sources)
        pg_vec_push(&state->last_build.files, (struct pg_build_file){PG_HOOK_OTHER_INPUT, *source});
    PG_TRY(pg_post_link_find_tool(state));
    return pg_try_sampling(state);
}

static struct pg_error *build_baseline(struct pg_optimize_state *state)
{
    pg_show_step(state, "Building the baseline, with the project's own flags");
    PG_TRY(pg_baseline_list_tree(&state->saved, state->transaction));
    PG_TRY(pg_sources_hash_tree(&state->sources, state->transaction));
    PG_TRY(pg_build_project(state, NULL));
    PG_TRY(pg_judge_first_build(&state->last_build, &state->result->warnings));
    PG_TRY(pg_recipes_choose(&state->last_build, state->request->post_link, state->request->kind, &state->recipes));
    PG_TRY(pg_sources_list(&state->sources, state->transaction, &state->last_build));
    PG_TRY(pg_give_up_turns(state, pg_stash_fill(&state->baseline, state->transaction, &state->last_build)));
    return pg_refuse_cross_build(state);
}

/* A workload that does not work should not cost two more builds. */
static struct pg_error *try_workloads(struct pg_optimize_state *state)
{
    pg_show_step(state, "Trying the workload");
    PG_TRY(pg_try_workloads(state));
    struct pg_error *error = pg_baseline_save(&state->saved, state->transaction, &state->last_build);
    if (!error || pg_error_is(error, PG_ERROR_NO_MEMORY))
        return error;
    struct pg_error *explained =
        pg_error_new(pg_error_kind(error),
                     "cannot keep a copy of the baseline: %s\nset TMPDIR to a directory with room for the build",
                     pg_error_message(error));
    pg_error_destroy(error);
    return explained;
}

static struct pg_error *train(struct pg_optimize_state *state, pg_hot_units *hot_units)
{
    struct pg_optimize_result *result = state->result;
    pg_show_step(state, "Building for sampling");
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    pg_recipe_for_sampling(&state->last_build, &result->recipe, &flags);
    PG_TRY(pg_build_project(state, &flags));
    struct pg_error *error = result->recipe.has_unique_names ? pg_check_unique_names(&state->last_build) : NULL;
    state->build_has_failed = error != NULL;
    PG_TRY(error);
    pg_show_step(state, "Recording the workload");
    state->records_stacks = result->kind == PG_RECIPE_CONTEXTS;
    PG_TRY(pg_training_record(state, state->request->recording, state->records_stacks));
    pg_show_step(state, "Converting the recording");
    PG_TRY(pg_training_make_profile(state));
    pg_show_note(state, pg_format("%llu samples in %zu of the build's programs and libraries",
                                  (unsigned long long)result->samples, result->binaries.count));
    return pg_find_coverage(state, hot_units);
}

static bool is_as_in_baseline(const struct pg_optimize_state *state, const char *path)
{
    const struct pg_stashed_file *copy = pg_stash_find(&state->baseline, path);
    return copy && pg_stash_is_unchanged(copy);
}

/* One of the sampled binaries that the workload made after the last build, or NULL. 'make check' links its tests, and
 * libtool links a program again when it first runs. */
static const char *const *find_made_by_workload(const struct pg_optimize_state *state)
{
    PG_EACH (binary, &state->result->binaries)
        if (!state->workloads_always_compile && pg_changed_since(*binary, state->last_build.ended))
            return binary;
    return NULL;
}

static struct pg_error *let_workload_build(const struct pg_optimize_state *state, const char *binary)
{
    pg_warn(&state->result->warnings,
            "the workload itself builds %s, and no flags reach what it compiles for that\n" PG_ADVICE_TO_BUILD_TESTS,
            binary);
    PG_EACH (command, &state->request->runs) {
        pg_show_command(state, *command);
        PG_TRY(pg_run_workload(state, *command, &(struct pg_timed_run){0}));
    }
    return NULL;
}

static struct pg_error *build_optimized(struct pg_optimize_state *state)
{
    struct pg_optimize_result *result = state->result;
    pg_show_step(state, "Building with the profile");
    pg_recipe_for_use(&state->last_build, &result->recipe, result->producer.compiler, state->request->profile,
                      &result->arena, &result->flags);
    if (state->request->timing.run.uses_cachegrind)
        pg_recipe_for_cachegrind(&state->last_build, &result->flags);
    PG_TRY(pg_find_unsampled_sources(state, &result->flags.excluded));
    bool sampling_changed_nothing = is_as_in_baseline(state, result->binaries.items[0]);
    const char *const *made_by_workload = find_made_by_workload(state);
    PG_TRY(pg_build_project(state, &state->result->flags));
    if (made_by_workload)
        PG_TRY(let_workload_build(state, *made_by_workload));
    if (sampling_changed_nothing && is_as_in_baseline(state, result->binaries.items[0]))
        return pg_error_new(PG_ERROR_USAGE,
                            "%s is the same after all three builds, byte for byte, so the build ignored the flags\n"
                            "it may link or copy files that it did not compile",
                            result->binaries.items[0]);
    PG_EACH (binary, &result->binaries) {
        if (access(*binary, F_OK) == 0 && !pg_build_made(&state->last_build, *binary))
            return pg_error_new(PG_ERROR_USAGE, "the build with the profile did not rebuild %s\n" PG_ADVICE_TO_CLEAN,
                                *binary);
        if (!pg_stash_find(&state->baseline, *binary) || access(*binary, F_OK) != 0)
            PG_TRY(pg_give_up_turns(
                state, pg_error_new(PG_ERROR_NOT_FOUND, "no copy of the baseline's %s could be kept", *binary)));
    }
    return NULL;
}

/* Whether one of the binaries is missing or has no debug information. */
static bool lacks_debug_info(const pg_words *paths)
{
    bool lacks = false;
    PG_EACH (path, paths) {
        struct pg_binary *binary = NULL;
        struct pg_error *error = pg_binary_open(*path, &(struct pg_binary_options){0}, &binary);
        lacks |= error ? pg_error_is(error, PG_ERROR_NOT_FOUND) : !binary->debug_elf;
        pg_error_destroy(error);
        pg_binary_close(binary);
    }
    return lacks;
}

static struct pg_error *check_fit(struct pg_optimize_state *state)
{
    const struct pg_optimize_result *result = state->result;
    PG_AUTO_FREE pg_words argv = {0};
    PG_ADD_WORDS(&argv, "profgen", "check", state->request->profile);
    PG_EACH (binary, &result->binaries)
        PG_ADD_WORDS(&argv, "--binary", *binary);
    pg_vec_push(&argv, NULL);
    pg_show_argv(state, argv.items);

    struct pg_check_request request = {.profile = state->request->profile,
                                       .binaries = result->binaries.items,
                                       .binary_count = result->binaries.count,
                                       .threads = state->request->threads};
    PG_CLEANUP(pg_check_deinit) struct pg_check fit = {0};
    struct pg_error *error = pg_check_build(&state->last_build, &request, &fit);
    if (error && !pg_error_is(error, PG_ERROR_NO_MEMORY) && lacks_debug_info(&result->binaries)) {
        pg_error_destroy(error);
        pg_show_note(state, pg_format("not checked, because the project's build leaves no debug information"));
        return NULL;
    }
    PG_TRY(error);
    state->result->is_checked = true;
    state->result->applies = fit.weight ? (double)fit.applied / (double)fit.weight : 0;
    pg_show_note(state, pg_format("%.1f%% of the profile applies", 100 * state->result->applies));
    if (state->result->applies < 0.9)
        pg_warn(&state->result->warnings,
                "only %.1f%% of the profile fits the optimised build\nthe command of that step lists the causes",
                100 * state->result->applies);
    return NULL;
}

/* Unless `has_namesakes` is NULL, this stops after the training if the profile needs unique names. */
static struct pg_error *train_and_build(struct pg_optimize_state *state, bool *has_namesakes)
{
    PG_AUTO_FREE pg_hot_units hot_units = {0};
    PG_TRY(train(state, &hot_units));
    if (has_namesakes && state->result->producer.compiler != PG_COMPILER_GCC &&
        state->last_build.sources[PG_COMPILER_CLANG])
        PG_TRY(pg_find_hot_namesakes(state->request->profile, state->namesakes_share, &state->result->binaries,
                                     has_namesakes));
    if (has_namesakes && *has_namesakes)
        return NULL;
    PG_TRY(build_optimized(state));
    pg_warn_of_other_compiler(state, &hot_units);
    return pg_judge_hot_units(state, &hot_units);
}

/* Forgets what an attempt with another recipe has found. */
static void begin_attempt(struct pg_optimize_state *state, const struct pg_recipe *recipe)
{
    struct pg_optimize_result *result = state->result;
    result->recipe = *recipe;
    result->kind = recipe->kind;
    result->binaries.count = state->kept_binaries->count = 0;
    result->samples = 0;
    pg_build_flags_deinit(&result->flags);
    result->flags = (struct pg_build_flags){0};
}

static struct pg_error *try_recipes(struct pg_optimize_state *state)
{
    const struct pg_recipe *listed = state->recipes.items;
    struct pg_recipe recipe = *listed;
    for (bool has_namesakes = false;;) {
        begin_attempt(state, &recipe);
        bool had_namesakes = has_namesakes;
        struct pg_error *error = train_and_build(state, had_namesakes ? NULL : &has_namesakes);
        if (!error && has_namesakes != had_namesakes) {
            pg_show_note(state, pg_format("different static functions share a name; training again with unique names"));
            recipe.has_unique_names = true;
            continue;
        }
        listed += !recipe.has_unique_names;
        if (!error || !state->build_has_failed || listed > &pg_vec_last(&state->recipes) || !pg_can_go_on(state, error))
            return error;
        pg_error_destroy(error);
        pg_show_note(state, pg_format("the project does not build for %s; trying %s", pg_recipe_describe(&recipe),
                                      pg_recipe_describe(listed)));
        recipe = *listed;
    }
}

static struct pg_error *check(struct pg_optimize_state *state)
{
    pg_show_step(state, "Checking that the profile fits the new build, and that the build runs right");
    PG_TRY(check_fit(state));
    return pg_verify_build(state);
}

static uint64_t code_size(const char *path)
{
    struct pg_elf *elf = pg_elf_try_open(path);
    uint64_t size = 0;
    for (size_t i = 0; elf && i < elf->sections.count; i++)
        size += pg_section_is_code(&elf->sections.items[i]) ? elf->sections.items[i].size : 0;
    pg_elf_close(elf);
    return size;
}

static struct pg_error *measure(struct pg_optimize_state *state, enum pg_outcome *ret)
{
    struct pg_optimize_result *result = state->result;
    pg_show_step(state, "Timing both builds");
    PG_EACH (binary, &result->binaries) {
        const struct pg_stashed_file *copy = pg_stash_find(&state->baseline, *binary);
        result->code_sizes[PG_BEFORE] += copy ? code_size(copy->baseline) : 0;
        result->code_sizes[PG_AFTER] += copy ? code_size(*binary) : 0;
    }
    PG_TRY(pg_time_tests(state));
    PG_TRY(pg_sources_check(&state->sources, false));
    PG_AUTO_FREE PG_VEC(struct pg_speedup) speedups = {0};
    PG_EACH (test, &result->tests)
        pg_vec_push(&speedups, test->comparison.speedup);
    *ret = pg_judge_speedups(speedups.items, speedups.count, state->request->least_ratio, &result->worst_test);
    return NULL;
}

static struct pg_error *take_steps(void *context)
{
    struct pg_optimize_state *state = context;
    PG_TRY(begin(state));
    PG_TRY(build_baseline(state));
    PG_TRY(try_workloads(state));
    PG_TRY(try_recipes(state));
    PG_TRY(check(state));
    if (state->request->post_link)
        PG_TRY(pg_post_link_run(state));
    enum pg_outcome outcome;
    PG_TRY(measure(state, &outcome));
    if (outcome == PG_OUTCOME_KEPT) {
        PG_TRY(pg_publish_kept_binaries(state));
        PG_TRY(pg_jobs_check_interrupt(state->request->jobs));
        PG_TRY(pg_transaction_commit(state->transaction));
    }
    state->result->outcome = outcome;
    return NULL;
}

/* A file that our builds have changed and that no copy can restore, or NULL. */
static const char *find_unrestorable(const struct pg_optimize_state *state)
{
    PG_EACH (binary, &state->result->binaries)
        if (!pg_names_find(&state->saved.saved_files, pg_str_of(*binary)) &&
            !pg_journal_has(&state->transaction->journal, PG_JOURNAL_TEMPORARY, *binary))
            return *binary;
    return pg_baseline_find_unrestorable(&state->saved, state->transaction);
}

/* Only the project's own build can make such a file again, and after a signal there is no time for that. */
static void rebuild_unrestorable(struct pg_optimize_state *state, const char *path)
{
    struct pg_error *error = pg_jobs_check_interrupt(state->request->jobs);
    if (!error) {
        pg_show_note(state, pg_format("building the baseline again, to restore %s", path));
        error = pg_build_project(state, NULL);
    }
    if (error)
        pg_warn(&state->result->warnings,
                "%s may still come from a build with profgen's flags\nclean the tree before you build a release", path);
    pg_error_destroy(error);
}

static struct pg_error *roll_back(struct pg_optimize_state *state)
{
    pg_stash_deinit(&state->baseline);
    const char *unrestorable = state->has_added_flags ? find_unrestorable(state) : NULL;
    if (unrestorable)
        rebuild_unrestorable(state, unrestorable);
    struct pg_error *error = pg_transaction_roll_back(state->transaction);
    state->result->is_restored = state->has_added_flags && !error;
    if (error)
        pg_warn(&state->result->warnings,
                "the baseline could not be put back: %s\nthe next run of profgen optimize here tries again",
                pg_error_message(error));
    return error;
}

struct pg_error *pg_optimize(const struct pg_optimize_request *request, struct pg_optimize_result *ret)
{
    PG_CLEANUP(pg_transaction_deinit) struct pg_transaction transaction = {0};
    PG_AUTO_FREE pg_kept_binaries kept_binaries = {0};
    PG_CLEANUP(pg_optimize_state_deinit) struct pg_optimize_state state = {
        .request = request, .result = ret, .transaction = &transaction, .kept_binaries = &kept_binaries};
    ret->kind = request->kind;
    struct pg_error *error = pg_guard(take_steps, &state);
    if (ret->outcome != PG_OUTCOME_KEPT)
        error = pg_error_first(error, roll_back(&state));
    if (error)
        ret->outcome = PG_OUTCOME_FAILED;
    return error;
}

void pg_optimize_result_deinit(struct pg_optimize_result *result)
{
    free((void *)result->binaries.items);
    pg_arena_deinit(&result->arena);
    pg_warnings_deinit(&result->warnings);
    pg_build_flags_deinit(&result->flags);
    PG_EACH (test, &result->tests) {
        free(test->comparison.pairs.items);
        free((void *)test->untrained_functions.items);
    }
    free(result->tests.items);
    free(result->post_link.comparison.pairs.items);
    free((void *)result->post_link.files.items);
    free((void *)result->post_link.commands.items);
    free(result->workload_errors.items);
}
