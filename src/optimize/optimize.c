#include "optimize/optimize.h"
#include "optimize/bolt_tools.h"

#include <fcntl.h>
#include <math.h>

#include "base/phases.h"
#include "optimize/kept_binaries.h"
#include "optimize/post_link.h"
#include "optimize/rebuild.h"
#include "optimize/recipe_file.h"
#include "optimize/sampling.h"
#include "optimize/search/search.h"
#include "optimize/static_names.h"
#include "optimize/training.h"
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

static struct pg_error *train(struct pg_optimize_state *state, struct pg_training_outcome *ret)
{
    struct pg_optimize_result *result = state->result;
    pg_show_step(state, "Building for sampling");
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    struct pg_recipe sampled = result->recipe;
    if (pg_search_wants_stacks(state, &sampled))
        sampled.kind = PG_RECIPE_CONTEXTS;
    pg_recipe_for_sampling(&state->last_build, &sampled, &flags);
    PG_TRY(pg_build_project(state, &flags));
    struct pg_error *error = result->recipe.has_unique_names ? pg_check_unique_names(&state->last_build) : NULL;
    state->build_has_failed = error != NULL;
    PG_TRY(error);
    pg_show_step(state, "Recording the workload");
    state->records_stacks = sampled.kind == PG_RECIPE_CONTEXTS;
    PG_TRY(pg_training_record(state, state->request->recording, state->records_stacks));
    PG_TRY(pg_training_count_rare_code(state));
    pg_show_step(state, "Converting the recording");
    return pg_study_training(state, ret);
}

/* Unless `has_namesakes` is NULL, this stops after the training if the profile needs unique names. */
static struct pg_error *train_and_build(struct pg_optimize_state *state, bool *has_namesakes)
{
    PG_CLEANUP(pg_training_outcome_deinit) struct pg_training_outcome training = {0};
    PG_TRY(train(state, &training));
    if (has_namesakes && state->result->producer.compiler != PG_COMPILER_GCC &&
        state->last_build.sources[PG_COMPILER_CLANG])
        PG_TRY(pg_find_hot_namesakes(state->request->profile, state->namesakes_share, &state->result->binaries,
                                     has_namesakes));
    return has_namesakes && *has_namesakes ? NULL : pg_search(state, &training);
}

/* Forgets what an attempt with another recipe has found. */
static void begin_attempt(struct pg_optimize_state *state, const struct pg_recipe *recipe)
{
    struct pg_optimize_result *result = state->result;
    result->recipe = *recipe;
    result->kind = recipe->kind;
    result->binaries.count = result->candidates.count = state->kept_binaries->count = 0;
    result->samples = 0;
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

static struct pg_error *measure(struct pg_optimize_state *state, enum pg_outcome *ret)
{
    struct pg_optimize_result *result = state->result;
    pg_show_step(state, PG_OPTIMIZE_LAST_STEP);
    PG_EACH (binary, &result->binaries) {
        const struct pg_stashed_file *copy = pg_stash_find(&state->baseline, *binary);
        result->code_sizes[PG_BEFORE] += copy ? pg_code_size_of(copy->baseline) : 0;
        result->code_sizes[PG_AFTER] += copy ? pg_code_size_of(*binary) : 0;
    }
    PG_TRY(pg_time_tests(state));
    PG_TRY(pg_sources_check(&state->sources, false));
    PG_AUTO_FREE PG_VEC(struct pg_speedup) speedups = {0};
    PG_EACH (test, &result->tests)
        pg_vec_push(&speedups, test->comparison.speedup);
    *ret = pg_judge_speedups(speedups.items, speedups.count, state->request->least_ratio, &result->worst_test);
    return NULL;
}

static struct pg_error *write_recipe(const struct pg_optimize_state *state)
{
    struct pg_optimize_result *result = state->result;
    PG_CLEANUP(pg_recipe_file_deinit) struct pg_recipe_file file = {
        .producer = result->producer,
        .recipe = result->recipe,
        .post_link = result->post_link.is_kept ? result->post_link.tool : PG_NO_POST_LINK};
    struct pg_compiler_use use = pg_compiler_use_in(&state->last_build, result->producer.compiler, result->producer);
    file.has_full_debug_info = use.has_full_debug_info;
    file.has_lto = use.has_lto;
    if (file.post_link == PG_POST_LINK_BOLT) {
        struct pg_binary_contents finished = pg_binary_contents_of(result->binaries.items[0]);
        file.strips_debug_info = !finished.debug_info;
        file.strips_symbols = !finished.symbols;
        PG_EACH (argument, &state->request->bolt_args)
            if (**argument)
                pg_vec_push(&file.bolt_args, *argument);
    }
    PG_EACH (path, &result->flags.excluded) {
        PG_AUTO_FREE char *real = pg_real_path(*path);
        pg_recipe_file_exclude(&file, state->transaction->project, real ? real : *path);
    }
    PG_AUTO_FREE pg_buffer text = {0};
    pg_recipe_file_format(&file, &text);
    result->recipe_path = pg_keep_string(state, pg_format("%s" PG_RECIPE_SUFFIX, state->request->profile));
    PG_TRY(pg_write_result_file(state, result->recipe_path, pg_buffer_str(&text)));

    /* cargo can build a package again, without the profile, if its newest file is not that of the last build. */
    struct stat profile;
    if (stat(state->request->profile, &profile) == 0) {
        profile.st_mtim.tv_sec--;
        utimensat(AT_FDCWD, result->recipe_path, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, profile.st_mtim}, 0);
    }
    return pg_transaction_note_written(state->transaction);
}

static struct pg_error *take_steps(void *context)
{
    struct pg_optimize_state *state = context;
    PG_TRY(begin(state));
    PG_TRY(build_baseline(state));
    PG_TRY(try_workloads(state));
    PG_TRY(try_recipes(state));
    PG_TRY(pg_post_link_run(state));
    enum pg_outcome outcome;
    PG_TRY(measure(state, &outcome));
    if (outcome == PG_OUTCOME_KEPT) {
        PG_TRY(write_recipe(state));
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
    PG_CLEANUP(pg_optimize_state_deinit) struct pg_optimize_state state = {.request = request,
                                                                           .result = ret,
                                                                           .transaction = &transaction,
                                                                           .kept_binaries = &kept_binaries,
                                                                           .began = pg_seconds_now()};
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
    free(result->candidates.items);
    free((void *)result->tuning_flags.items);
    free(result->post_link.comparison.pairs.items);
    free((void *)result->post_link.files.items);
    free((void *)result->post_link.commands.items);
    free(result->workload_errors.items);
}
