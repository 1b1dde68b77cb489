#include "optimize/optimize.h"

#include <math.h>
#include <unistd.h>

#include "check/check.h"
#include "optimize/post_link.h"
#include "optimize/rebuild.h"
#include "optimize/training.h"

enum { MOST_RECORDED_RUNS = 2000 };

static struct pg_error *build_baseline(struct pg_optimize_state *state)
{
    pg_show_step(state, "Building the baseline, with the project's own flags");
    PG_TRY(pg_build_project(state, NULL));
    PG_TRY(pg_judge_first_build(&state->last_build, &state->result->warnings));
    PG_TRY(pg_recipe_choose(&state->last_build, state->request->post_link, &state->result->kind));
    return pg_give_up_turns(state, pg_stash_fill(&state->baseline, &state->last_build));
}

/* A workload that does not work should not cost two more builds. */
static struct pg_error *try_workloads(struct pg_optimize_state *state, uint64_t *runs_to_record)
{
    const struct pg_optimize_request *request = state->request;
    pg_show_step(state, "Trying the workload");
    if (request->serve)
        pg_show_command(state, request->serve);
    struct pg_timed_run run;
    pg_show_command(state, request->run);
    PG_TRY(pg_run_workload(state, request->run, &state->result->workload_errors, &run));
    *runs_to_record = (uint64_t)fmin(ceil(state->request->record_seconds / run.seconds), MOST_RECORDED_RUNS);
    if (strcmp(request->test, request->run) == 0)
        return NULL;
    pg_show_command(state, request->test);
    return pg_run_workload(state, request->test, NULL, &run);
}

static struct pg_error *train(struct pg_optimize_state *state, uint64_t runs)
{
    struct pg_optimize_result *result = state->result;
    pg_show_step(state, "Building for sampling");
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    pg_recipe_for_sampling(&state->last_build, result->kind, state->request->post_link, &flags);
    PG_TRY(pg_build_project(state, &flags));
    pg_show_step(state, "Recording the workload");
    PG_TRY(pg_training_record(state, state->request->recording, result->kind == PG_RECIPE_CONTEXTS, runs));
    pg_show_step(state, "Converting the recording");
    PG_TRY(pg_training_make_profile(state));
    pg_show_note(state, pg_format("%llu samples in %zu of the build's programs and libraries",
                                  (unsigned long long)result->samples, result->binaries.count));
    return NULL;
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
        if (pg_changed_since(*binary, state->last_build.ended))
            return binary;
    return NULL;
}

static struct pg_error *let_workload_build(const struct pg_optimize_state *state, const char *binary)
{
    pg_warn(&state->result->warnings,
            "the workload itself builds %s, and no flags reach what it compiles for that\n" PG_ADVICE_TO_BUILD_TESTS,
            binary);
    pg_show_command(state, state->request->run);
    return pg_run_workload(state, state->request->run, NULL, &(struct pg_timed_run){0});
}

static struct pg_error *build_optimized(struct pg_optimize_state *state)
{
    struct pg_optimize_result *result = state->result;
    pg_show_step(state, "Building with the profile");
    pg_recipe_for_use(&state->last_build, result->kind, state->request->post_link, result->compiler,
                      state->request->profile, &result->arena, &result->flags);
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

static struct pg_error *check(struct pg_optimize_state *state)
{
    const struct pg_optimize_result *result = state->result;
    pg_show_step(state, "Checking that the profile fits the new build");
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
    struct pg_error *error = pg_check_profile(&request, &fit);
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

static struct pg_error *time_after_building(void *context, enum pg_side side, struct pg_timed_run *ret)
{
    struct pg_optimize_state *state = context;
    if (side != state->installed)
        PG_TRY(pg_build_project(state, side == PG_AFTER ? &state->result->flags : NULL));
    state->installed = side;
    return pg_run_workload(state, state->request->test, NULL, ret);
}

static struct pg_error *measure(struct pg_optimize_state *state)
{
    struct pg_optimize_result *result = state->result;
    struct pg_compare_options timing = state->request->timing;
    pg_show_step(state, "Timing both builds");
    pg_show_command(state, state->request->test);
    if (!state->why_no_turns) {
        PG_TRY(pg_time_in_turns(state, &state->baseline, &result->comparison));
        result->timed_in_turns = !state->why_no_turns;
        if (result->timed_in_turns)
            return NULL;
    }
    pg_warn(&state->result->warnings,
            "the builds were timed one after the other, so the figure is less certain than its interval says\n"
            "they cannot take turns: %s",
            state->why_no_turns);
    pg_show_note(state, pg_format("the builds cannot take turns, so each is built again and then timed"));
    free(result->comparison.pairs.items);
    result->comparison = (struct pg_comparison){0};
    timing.one_after_the_other = true;
    state->installed = PG_AFTER;
    return pg_compare(time_after_building, state, &timing, &result->comparison);
}

static struct pg_error *take_steps(struct pg_optimize_state *state)
{
    uint64_t runs;
    PG_TRY(pg_post_link_find_tool(state));
    PG_TRY(build_baseline(state));
    PG_TRY(try_workloads(state, &runs));
    PG_TRY(train(state, runs));
    PG_TRY(build_optimized(state));
    PG_TRY(check(state));
    if (state->request->post_link)
        PG_TRY(pg_post_link_run(state, runs));
    return measure(state);
}

struct pg_error *pg_optimize(const struct pg_optimize_request *request, struct pg_optimize_result *ret)
{
    PG_CLEANUP(pg_optimize_state_deinit) struct pg_optimize_state state = {.request = request, .result = ret};
    ret->kind = request->kind;
    struct pg_error *error = take_steps(&state);
    if (state.tree_is_unfinished)
        pg_warn(&ret->warnings,
                "the optimised build is not in place, and the tree may hold files that were compiled for sampling\n"
                "the build system cannot tell, so clean the tree before you build a release");
    return error;
}

void pg_optimize_result_deinit(struct pg_optimize_result *result)
{
    free((void *)result->binaries.items);
    pg_arena_deinit(&result->arena);
    pg_warnings_deinit(&result->warnings);
    pg_build_flags_deinit(&result->flags);
    free(result->comparison.pairs.items);
    free(result->post_link.comparison.pairs.items);
    free((void *)result->post_link.files.items);
    free((void *)result->post_link.commands.items);
    free(result->workload_errors.items);
}
