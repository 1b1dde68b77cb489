#include "optimize/optimize.h"

#include <math.h>
#include <unistd.h>

#include "check/check.h"
#include "optimize/post_link.h"
#include "optimize/rebuild.h"

enum { MOST_RECORDED_RUNS = 2000 };

static struct pg_error *build_baseline(struct pg_optimizer *optimizer)
{
    pg_optimizer_begin_step(optimizer, "Building the baseline, with the project's own flags");
    PG_TRY(pg_optimizer_build(optimizer, NULL));
    PG_TRY(pg_judge_first_build(&optimizer->last_build, optimizer->workshop->warnings));
    PG_TRY(pg_recipe_choose(&optimizer->last_build, &optimizer->result->training.kind));
    return pg_optimizer_note_obstacle(optimizer, pg_stash_fill(&optimizer->baseline, &optimizer->last_build));
}

/* A workload that does not work should not cost two more builds. */
static struct pg_error *try_workloads(struct pg_optimizer *optimizer, uint64_t *runs_to_record)
{
    const struct pg_project *project = optimizer->workshop->project;
    pg_optimizer_begin_step(optimizer, "Trying the workload");
    if (project->serve)
        pg_optimizer_show_command(optimizer, project->serve);
    struct pg_timed_run run;
    pg_optimizer_show_command(optimizer, project->run);
    PG_TRY(pg_run_workload(optimizer->workshop, project->run, &optimizer->result->workload_errors, &run));
    *runs_to_record = (uint64_t)fmin(ceil(optimizer->request->record_seconds / run.seconds), MOST_RECORDED_RUNS);
    if (strcmp(project->test, project->run) == 0)
        return NULL;
    pg_optimizer_show_command(optimizer, project->test);
    return pg_run_workload(optimizer->workshop, project->test, NULL, &run);
}

static struct pg_error *train(struct pg_optimizer *optimizer, uint64_t runs)
{
    struct pg_training *training = &optimizer->result->training;
    pg_optimizer_begin_step(optimizer, "Building for sampling");
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    pg_recipe_for_sampling(&optimizer->last_build, training->kind, &flags);
    if (optimizer->request->post_link == PG_POST_LINK_PROPELLER) /* the profile must have the names of the next build */
        PG_ADD_WORDS(&flags.added[PG_COMPILER_CLANG], "-funique-internal-linkage-names");
    PG_TRY(pg_optimizer_build(optimizer, &flags));
    pg_optimizer_begin_step(optimizer, "Recording the workload");
    PG_TRY(pg_training_record(optimizer->workshop, training, runs));
    pg_optimizer_begin_step(optimizer, "Converting the recording");
    PG_TRY(pg_training_convert(optimizer->workshop, &optimizer->last_build, training));
    pg_optimizer_note(optimizer, pg_format("%llu samples in %zu of the build's programs and libraries",
                                           (unsigned long long)training->samples, training->binaries.count));
    return NULL;
}

static bool is_as_in_baseline(const struct pg_optimizer *optimizer, const char *path)
{
    const struct pg_stashed_file *copy = pg_stash_find(&optimizer->baseline, path);
    return copy && pg_stash_is_unchanged(copy);
}

/* One of the sampled binaries that the workload made after the last build, or NULL. 'make check' links its tests, and
 * libtool links a program again when it first runs. */
static const char *const *find_made_by_workload(const struct pg_optimizer *optimizer)
{
    PG_EACH (binary, &optimizer->result->training.binaries)
        if (pg_changed_since(*binary, optimizer->last_build.ended))
            return binary;
    return NULL;
}

static struct pg_error *let_workload_build(const struct pg_optimizer *optimizer, const char *binary)
{
    const struct pg_workshop *workshop = optimizer->workshop;
    pg_warn(workshop->warnings,
            "the workload itself builds %s, and no flags reach what it compiles for that\n" PG_ADVICE_TO_BUILD_TESTS,
            binary);
    pg_optimizer_show_command(optimizer, workshop->project->run);
    return pg_run_workload(workshop, workshop->project->run, NULL, &(struct pg_timed_run){0});
}

static struct pg_error *build_optimized(struct pg_optimizer *optimizer)
{
    struct pg_training *training = &optimizer->result->training;
    pg_optimizer_begin_step(optimizer, "Building with the profile");
    pg_recipe_for_use(&optimizer->last_build, training->kind, training->producer, training->profile, &training->arena,
                      &optimizer->result->flags);
    pg_recipe_prepare_layout(optimizer->request->post_link, &optimizer->result->flags);
    bool sampling_changed_nothing = is_as_in_baseline(optimizer, training->binaries.items[0]);
    const char *const *made_by_workload = find_made_by_workload(optimizer);
    PG_TRY(pg_optimizer_build(optimizer, &optimizer->result->flags));
    if (made_by_workload)
        PG_TRY(let_workload_build(optimizer, *made_by_workload));
    if (sampling_changed_nothing && is_as_in_baseline(optimizer, training->binaries.items[0]))
        return pg_error_new(PG_ERROR_USAGE,
                            "%s is the same after all three builds, byte for byte, so the build ignored the flags\n"
                            "it may link or copy files that it did not compile",
                            training->binaries.items[0]);
    PG_EACH (binary, &training->binaries) {
        if (access(*binary, F_OK) == 0 && !pg_build_made(&optimizer->last_build, *binary))
            return pg_error_new(PG_ERROR_USAGE, "the build with the profile did not rebuild %s\n" PG_ADVICE_TO_CLEAN,
                                *binary);
        if (!pg_stash_find(&optimizer->baseline, *binary) || access(*binary, F_OK) != 0)
            PG_TRY(pg_optimizer_note_obstacle(
                optimizer, pg_error_new(PG_ERROR_NOT_FOUND, "no copy of the baseline's %s could be kept", *binary)));
    }
    return NULL;
}

static struct pg_error *check(struct pg_optimizer *optimizer)
{
    const struct pg_training *training = &optimizer->result->training;
    pg_optimizer_begin_step(optimizer, "Checking that the profile fits the new build");
    PG_AUTO_FREE pg_words words = {0};
    PG_ADD_WORDS(&words, optimizer->workshop->profgen, "check", training->profile);
    PG_EACH (binary, &training->binaries)
        PG_ADD_WORDS(&words, "--binary", *binary);
    pg_vec_push(&words, NULL);
    pg_show_profgen_command(optimizer->workshop, words.items);

    struct pg_check_request request = {.profile = training->profile,
                                       .binaries = training->binaries.items,
                                       .binary_count = training->binaries.count,
                                       .threads = optimizer->request->threads};
    PG_CLEANUP(pg_check_deinit) struct pg_check fit = {0};
    struct pg_error *error = pg_check_profile(&request, &fit);
    if (error && (pg_error_is(error, PG_ERROR_NOT_FOUND) || pg_error_hint(error) == PG_HINT_DEBUG_BINARY)) {
        pg_error_destroy(error);
        pg_optimizer_note(optimizer, pg_format("not checked, because the project's build leaves no debug information"));
        return NULL;
    }
    PG_TRY(error);
    optimizer->result->is_checked = true;
    optimizer->result->applies = fit.weight ? (double)fit.applied / (double)fit.weight : 0;
    pg_optimizer_note(optimizer, pg_format("%.1f%% of the profile applies", 100 * optimizer->result->applies));
    if (optimizer->result->applies < 0.9)
        pg_warn(optimizer->workshop->warnings,
                "only %.1f%% of the profile fits the optimised build\nthe command of that step lists the causes",
                100 * optimizer->result->applies);
    return NULL;
}

static struct pg_error *time_after_building(void *context, enum pg_side side, struct pg_timed_run *ret)
{
    struct pg_optimizer *optimizer = context;
    if (side != optimizer->installed)
        PG_TRY(pg_optimizer_build(optimizer, side == PG_AFTER ? &optimizer->result->flags : NULL));
    optimizer->installed = side;
    return pg_run_workload(optimizer->workshop, optimizer->workshop->project->test, NULL, ret);
}

static struct pg_error *measure(struct pg_optimizer *optimizer)
{
    struct pg_optimization *result = optimizer->result;
    struct pg_compare_options timing = optimizer->request->timing;
    pg_optimizer_begin_step(optimizer, "Timing both builds");
    pg_optimizer_show_command(optimizer, optimizer->workshop->project->test);
    if (!optimizer->obstacle) {
        PG_TRY(pg_optimizer_time_in_turns(optimizer, &optimizer->baseline, &result->comparison));
        result->timed_in_turns = !optimizer->obstacle;
        if (result->timed_in_turns)
            return NULL;
    }
    pg_warn(optimizer->workshop->warnings,
            "the builds were timed one after the other, so the figure is less certain than its interval says\n"
            "they cannot take turns: %s",
            optimizer->obstacle);
    pg_optimizer_note(optimizer, pg_format("the builds cannot take turns, so each is built again and then timed"));
    free(result->comparison.pairs.items);
    result->comparison = (struct pg_comparison){0};
    timing.one_after_the_other = true;
    optimizer->installed = PG_AFTER;
    return pg_compare(time_after_building, optimizer, &timing, &result->comparison);
}

static struct pg_error *take_steps(struct pg_optimizer *optimizer)
{
    uint64_t runs;
    PG_TRY(pg_post_link_find_tool(optimizer));
    PG_TRY(build_baseline(optimizer));
    PG_TRY(pg_post_link_check_build(optimizer));
    PG_TRY(try_workloads(optimizer, &runs));
    PG_TRY(train(optimizer, runs));
    PG_TRY(build_optimized(optimizer));
    PG_TRY(check(optimizer));
    if (optimizer->request->post_link)
        PG_TRY(pg_post_link_run(optimizer, runs));
    return measure(optimizer);
}

struct pg_error *pg_optimize(const struct pg_workshop *workshop, const struct pg_optimize_request *request,
                             struct pg_optimization *ret)
{
    PG_CLEANUP(pg_optimizer_deinit) struct pg_optimizer optimizer = {
        .workshop = workshop, .request = request, .result = ret};
    ret->training =
        (struct pg_training){.kind = request->kind, .recording = request->recording, .profile = request->profile};
    struct pg_error *error = take_steps(&optimizer);
    if (optimizer.tree_is_unfinished)
        pg_warn(workshop->warnings,
                "the optimised build is not in place, and the tree may hold files that were compiled for sampling\n"
                "the build system cannot tell, so clean the tree before you build a release");
    return error;
}

void pg_optimization_deinit(struct pg_optimization *optimization)
{
    pg_training_deinit(&optimization->training);
    pg_build_flags_deinit(&optimization->flags);
    free(optimization->comparison.pairs.items);
    free(optimization->layout.comparison.pairs.items);
    free((void *)optimization->layout.files.items);
    free((void *)optimization->layout.commands.items);
    free(optimization->workload_errors.items);
}
