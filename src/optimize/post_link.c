#include "optimize/post_link.h"

#include "optimize/bolt.h"
#include "optimize/training.h"
#include "optimize/workloads.h"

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
    bool is_slower;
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
    bool by_bolt = request->post_link == PG_POST_LINK_BOLT;
    pg_show_step(state,
                 by_bolt ? "Building for BOLT, and recording that" : "Building for Propeller, and recording that");
    PG_TRY(check_turns(state));
    PG_TRY(pg_stash_fill(&stage->plain, state->transaction, &state->last_build));
    if (by_bolt)
        PG_TRY(pg_bolt_check(state, &stage->plain));
    pg_recipe_for_post_link(request->post_link, &state->result->flags);
    stage->has_built = true;
    PG_TRY(pg_build_project(state, &state->result->flags));
    const char *recording = pg_keep_string(state, pg_format("%s.layout.perf.data", request->profile));
    PG_TRY(pg_training_record(state, recording, false));

    pg_show_step(state, by_bolt ? "Laying out the code with BOLT" : "Building with Propeller's layout");
    PG_TRY(by_bolt ? pg_bolt_apply(state, recording, &stage->plain) : apply_propeller(stage, recording));

    pg_show_step(state, "Checking the layout, and timing the build with and without it");
    PG_TRY(pg_verify_build(state));
    for (size_t i = 0; i < request->tests.count && !stage->is_slower; i++)
        PG_TRY(time_test(stage, request->tests.items[i]));
    return NULL;
}

struct pg_error *pg_post_link_run(struct pg_optimize_state *state)
{
    struct pg_post_link_result *result = &state->result->post_link;
    PG_CLEANUP(stage_deinit) struct stage stage = {.state = state};
    for (size_t i = 0; i < PG_COMPILER_COUNT; i++)
        stage.plain_flags[i] = state->result->flags.added[i].count;
    struct pg_error *error = try_layout(&stage);
    result->is_kept = !error && !stage.is_slower;
    if (result->is_kept || !pg_can_go_on(state, error))
        return error ? error : pg_jobs_check_interrupt(state->request->jobs);

    result->why_left_out =
        error ? pg_keep_string(state, pg_format("%s", pg_error_message(error))) : "the layout is measurably slower";
    pg_error_destroy(error);
    if (!stage.is_slower)
        pg_warn(&state->result->warnings, "the post-link stage is left out: %s", result->why_left_out);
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
