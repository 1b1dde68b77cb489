#include "optimize/post_link.h"

#include <unistd.h>

#include "optimize/bolt.h"
#include "optimize/training.h"
#include "optimize/workloads.h"
#include "os/command.h"

struct pg_error *pg_post_link_find_tool(const struct pg_optimize_state *state)
{
    if (state->request->post_link != PG_POST_LINK_BOLT)
        return NULL;
    state->result->post_link.bolt = pg_bolt_find();
    return state->result->post_link.bolt
               ? NULL
               : pg_error_new(PG_ERROR_NOT_FOUND, "neither llvm-bolt-22 nor llvm-bolt is on the PATH\n"
                                                  "install BOLT 22, which is Debian's package bolt-22");
}

struct stage {
    struct pg_optimize_state *state;
    struct pg_stash plain;                 /* the binaries of the build that has only the profile */
    size_t plain_flags[PG_COMPILER_COUNT]; /* the numbers of that build's flags, to which the stage appends its own */
    bool has_built;
    bool is_slower, is_faster; /* on some test */
    const char *recording;
};

static void stage_deinit(struct stage *stage)
{
    pg_stash_deinit(&stage->plain);
}

static void drop_flags(const struct stage *stage)
{
    struct pg_build_flags *flags = &stage->state->result->flags;
    for (size_t i = 0; i < PG_COMPILER_COUNT; i++)
        flags->added[i].count = stage->plain_flags[i];
    flags->keep_symbols = false;
}

static struct pg_error *apply_propeller(struct stage *stage, const char *recording)
{
    struct pg_optimize_state *state = stage->state;
    struct pg_optimize_result *result = state->result;
    const char *clusters = pg_keep_string(state, pg_format("%s.clusters", state->request->profile));
    const char *order = pg_keep_string(state, pg_format("%s.order", state->request->profile));
    struct pg_request request = pg_training_request(state, &recording, clusters);
    request.binaries = (struct pg_paths){result->binaries.items, result->binaries.count};
    request.combine = result->binaries.count > 1;
    request.write.format = PG_FORMAT_PROPELLER;
    request.symbol_order = order;
    PG_AUTO_CONVERSION struct pg_conversion conversion = {0};
    PG_TRY(pg_training_convert(state, &request, &conversion));
    PG_ADD_WORDS(&result->post_link.files, clusters, order);
    pg_recipe_use_propeller(clusters, order, &result->arena, &result->flags);
    return pg_build_project(state, &result->flags);
}

static struct pg_error *check_turns(const struct pg_optimize_state *state)
{
    return state->why_no_turns
               ? pg_error_new(PG_ERROR_UNSUPPORTED, "its gain cannot be measured\nthe builds cannot take turns: %s",
                              state->why_no_turns)
               : NULL;
}

/* The result gets the comparison of the test on which the layout does worst. */
static struct pg_error *time_test(struct stage *stage, const char *command)
{
    struct pg_optimize_state *state = stage->state;
    struct pg_post_link_result *result = &state->result->post_link;
    pg_show_command(state, command);
    PG_AUTO_FREE struct pg_comparison comparison = {0};
    PG_TRY(pg_time_in_turns(state, &stage->plain, command, &comparison));
    PG_TRY(check_turns(state));
    if (comparison.status_differs)
        return pg_error_new(PG_ERROR_BAD_INPUT, "with the layout, the workload (%s) ended with status %d", command,
                            comparison.odd_status);
    const struct pg_speedup *speedup = &comparison.speedup;
    pg_show_note(state,
                 pg_format("the layout's speed-up is %.3fx (%s)", speedup->ratio, pg_speedup_interval(speedup).text));
    stage->is_faster |= pg_speedup_verdict(speedup) == PG_SPEED_FASTER;
    stage->is_slower = pg_speedup_verdict(speedup) == PG_SPEED_SLOWER;
    if (!result->is_timed || stage->is_slower || speedup->ratio < result->comparison.speedup.ratio)
        result->comparison.speedup = *speedup;
    result->is_timed = true;
    return NULL;
}

static struct pg_error *try_layout(struct stage *stage)
{
    struct pg_optimize_state *state = stage->state;
    const struct pg_optimize_request *request = state->request;
    bool by_bolt = state->result->post_link.tool == PG_POST_LINK_BOLT;
    pg_show_step(state, "Building for the post-link stage, and recording that");
    PG_TRY(check_turns(state));
    PG_TRY(pg_stash_fill(&stage->plain, state->transaction, &state->last_build));
    if (by_bolt)
        PG_TRY(pg_bolt_check(state, &stage->plain));
    pg_recipe_for_post_link(state->result->post_link.tool, &state->result->flags);
    stage->has_built = true;
    PG_TRY(pg_build_project(state, &state->result->flags));
    const char *recording = pg_keep_string(state, pg_format("%s.layout.perf.data", request->profile));
    PG_TRY(pg_transaction_claim(state->transaction, recording));
    stage->recording = recording;
    PG_TRY(pg_training_record(state, recording, false));

    pg_show_step(state, "Laying out the code");
    PG_TRY(by_bolt ? pg_bolt_apply(state, recording, &stage->plain) : apply_propeller(stage, recording));

    pg_show_step(state, "Checking the layout, and timing the build with and without it");
    PG_TRY(pg_verify_build(state));
    for (size_t i = 0; i < request->tests.count && !stage->is_slower; i++)
        PG_TRY(time_test(stage, request->tests.items[i]));
    return NULL;
}

/* A stage that nobody asked for leaves nothing behind. */
static void delete_files(const struct stage *stage)
{
    pg_words *files = &stage->state->result->post_link.files;
    PG_EACH (file, files)
        unlink(*file);
    files->count = 0;
    if (stage->recording)
        unlink(stage->recording);
}

static const char *explain_leaving_out(const struct stage *stage, const struct pg_error *error)
{
    if (error)
        return pg_keep_string(stage->state, pg_format("%s", pg_error_message(error)));
    return stage->is_slower ? "the layout is measurably slower" : "the layout is not measurably faster";
}

static struct pg_error *run_stage(struct pg_optimize_state *state, enum pg_post_link tool)
{
    struct pg_post_link_result *result = &state->result->post_link;
    bool is_asked_for = state->request->post_link == tool;
    result->tool = tool;
    result->why_left_out = NULL;
    PG_CLEANUP(stage_deinit) struct stage stage = {.state = state};
    for (size_t i = 0; i < PG_COMPILER_COUNT; i++)
        stage.plain_flags[i] = state->result->flags.added[i].count;
    struct pg_error *error = try_layout(&stage);
    result->is_kept = !error && !stage.is_slower && (is_asked_for || stage.is_faster);
    if (result->is_kept || !pg_can_go_on(state, error))
        return error ? error : pg_jobs_check_interrupt(state->request->jobs);

    result->why_left_out = explain_leaving_out(&stage, error);
    if (error && is_asked_for)
        pg_warn(&state->result->warnings, "the post-link stage is left out: %s", result->why_left_out);
    pg_error_destroy(error);
    if (!is_asked_for) {
        struct pg_str reason = pg_str_of(result->why_left_out), cause = pg_str_cut_line(&reason);
        pg_show_note(state, pg_format("%s is left out: %.*s", pg_post_link_names[tool], PG_STR_ARGS(cause)));
        delete_files(&stage);
    }
    result->commands.count = 0;
    result->strip_advice = NULL;
    if (!stage.has_built)
        return NULL;

    /* The object files have the stage's flags too, so putting back the binaries would not be enough. */
    pg_show_note(state, pg_format("going back to the build that has only the profile"));
    drop_flags(&stage);
    PG_TRY(pg_build_project(state, &state->result->flags));
    return pg_verify_build(state);
}

/* clang cannot split a function that still has its probes. */
static bool can_use_propeller(const struct pg_optimize_state *state)
{
    const struct pg_optimize_result *result = state->result;
    PG_AUTO_FREE char *lld = pg_find_program("ld.lld");
    return lld && result->producer.compiler == PG_COMPILER_CLANG && !state->last_build.sources[PG_COMPILER_RUSTC] &&
           (!result->recipe.by_probes || result->recipe.tunings & PG_TUNING_BIT(PG_TUNING_REMOVE_PROBES));
}

struct pg_error *pg_post_link_run(struct pg_optimize_state *state)
{
    struct pg_post_link_result *result = &state->result->post_link;
    if (state->request->post_link)
        return run_stage(state, state->request->post_link);
    if (state->request->effort != PG_EFFORT_MAX || state->why_no_turns)
        return NULL;
    result->bolt = pg_bolt_find();
    if (result->bolt)
        PG_TRY(run_stage(state, PG_POST_LINK_BOLT));
    if (!result->is_timed && !state->why_no_turns && can_use_propeller(state))
        return run_stage(state, PG_POST_LINK_PROPELLER);
    return NULL;
}
