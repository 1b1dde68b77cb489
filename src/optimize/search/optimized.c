#include "optimize/search/optimized.h"

#include <unistd.h>

#include "check/check.h"
#include "optimize/training.h"
#include "optimize/unstripped.h"
#include "optimize/workloads.h"
#include "os/input.h"
#include "os/overwrite.h"

void pg_training_outcome_deinit(struct pg_training_outcome *outcome)
{
    free(outcome->hot_units.items);
    free((void *)outcome->excluded.items);
    free(outcome->flat_profile.items);
    free(outcome->context_profile.items);
}

static bool is_as_in_baseline(const struct pg_optimize_state *state, const char *path)
{
    const struct pg_stashed_file *copy = pg_stash_find(&state->baseline, path);
    return copy && pg_stash_is_unchanged(copy);
}

/* One of the sampled binaries that the workload made after the last build, or NULL. 'make check' links its tests, and
 * libtool links a program again when it first runs. */
static const char *find_made_by_workload(const struct pg_optimize_state *state)
{
    PG_EACH (binary, &state->result->binaries)
        if (!state->workloads_always_compile && pg_changed_since(*binary, state->last_build.ended))
            return *binary;
    return NULL;
}

static struct pg_error *load_profile(const struct pg_optimize_state *state, pg_buffer *ret)
{
    struct pg_error *error = pg_input_load(state->request->profile, ret);
    pg_overwrite_allow_update(state->request->profile);
    return error;
}

/* The flat conversion follows, and repeats the warnings and the errors that matter. */
static struct pg_error *prepare_contexts(struct pg_optimize_state *state, pg_buffer *ret)
{
    struct pg_optimize_result *result = state->result;
    size_t warnings = result->warnings.count;
    result->kind = PG_RECIPE_CONTEXTS;
    struct pg_error *error = pg_training_make_profile(state);
    result->kind = result->recipe.kind;
    result->binaries.count = result->samples = 0;
    while (result->warnings.count > warnings)
        pg_error_destroy(result->warnings.items[--result->warnings.count]);
    if (!error)
        return load_profile(state, ret);
    if (!pg_can_go_on(state, error))
        return error;
    pg_error_destroy(error);
    return NULL;
}

struct pg_error *pg_study_training(struct pg_optimize_state *state, struct pg_training_outcome *ret)
{
    struct pg_optimize_result *result = state->result;
    if (state->records_stacks && result->kind != PG_RECIPE_CONTEXTS)
        PG_TRY(prepare_contexts(state, &ret->context_profile));
    PG_TRY(pg_training_make_profile(state));
    if (ret->context_profile.count)
        PG_TRY(load_profile(state, &ret->flat_profile));
    pg_show_note(state, pg_format("%llu samples in %zu of the build's programs and libraries",
                                  (unsigned long long)result->samples, result->binaries.count));
    PG_TRY(pg_find_coverage(state, &ret->hot_units));
    ret->sampling_changed_nothing = is_as_in_baseline(state, result->binaries.items[0]);
    ret->made_by_workload = find_made_by_workload(state);
    return pg_find_unsampled_sources(state, &ret->excluded);
}

static struct pg_error *place_profile(const struct pg_optimize_state *state, struct pg_training_outcome *training,
                                      bool with_contexts)
{
    if (!training->context_profile.count || with_contexts == training->has_context_profile_in_place)
        return NULL;
    pg_show_note(
        state, pg_format("the profile is now that of the conversion %s contexts", with_contexts ? "with" : "without"));
    pg_overwrite_allow_update(state->request->profile);
    PG_TRY(pg_write_result_file(state, state->request->profile,
                                pg_buffer_str(with_contexts ? &training->context_profile : &training->flat_profile)));
    training->has_context_profile_in_place = with_contexts;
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

struct pg_error *pg_build_optimized(struct pg_optimize_state *state, struct pg_training_outcome *training,
                                    const struct pg_recipe *recipe)
{
    struct pg_optimize_result *result = state->result;
    state->build_has_failed = false;
    PG_TRY(place_profile(state, training, recipe->kind == PG_RECIPE_CONTEXTS));
    result->recipe = *recipe;
    result->kind = recipe->kind;
    pg_build_flags_deinit(&result->flags);
    result->flags = (struct pg_build_flags){0};
    pg_recipe_for_use(&state->last_build, recipe, result->producer, state->request->profile, &result->arena,
                      &result->flags);
    result->tuning_flags.count = 0;
    if (recipe->tunings)
        pg_recipe_add_tunings(recipe,
                              pg_compiler_use_in(&state->last_build, result->producer.compiler, result->producer),
                              &result->tuning_flags);
    if (state->request->timing.run.uses_cachegrind)
        pg_recipe_for_cachegrind(&state->last_build, &result->flags);
    pg_vec_append(&result->flags.excluded, training->excluded.items, training->excluded.count);
    PG_TRY(pg_build_project(state, &state->result->flags));
    if (training->made_by_workload)
        PG_TRY(let_workload_build(state, training->made_by_workload));
    if (training->sampling_changed_nothing && is_as_in_baseline(state, result->binaries.items[0]))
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
    return pg_judge_hot_units(state, &training->hot_units);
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

struct pg_error *pg_check_fit(struct pg_optimize_state *state)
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
