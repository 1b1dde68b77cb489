#include "optimize/post_link.h"

#include <unistd.h>

#include "base/quote.h"
#include "convert/compiler_flags.h"
#include "optimize/training.h"

struct pg_error *pg_post_link_find_tool(const struct pg_optimize_state *state)
{
    static const char *const names[] = {"llvm-bolt-22", "llvm-bolt"};
    if (state->request->post_link != PG_POST_LINK_BOLT)
        return NULL;
    for (size_t i = 0; i < PG_LENGTH(names); i++) {
        PG_AUTO_FREE char *line = pg_format("command -v %s", names[i]);
        PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = PG_SHELL_ARGV(line)};
        struct pg_error *error = pg_job_run(state->request->jobs, &job, names[i]);
        if (!error || pg_error_is(error, PG_ERROR_NO_MEMORY)) {
            state->result->post_link.bolt = names[i];
            return error;
        }
        pg_error_destroy(error);
    }
    return pg_error_new(PG_ERROR_NOT_FOUND, "neither llvm-bolt-22 nor llvm-bolt is on the PATH\n"
                                            "install BOLT 22, which is Debian's package bolt-22");
}

static struct pg_error *bolt_binary(const struct pg_optimize_state *state, const char *binary, const char *traces,
                                    const char *flags)
{
    struct pg_post_link_result *stage = &state->result->post_link;
    PG_AUTO_FREE char *output = pg_format("%s.profgen-bolt", binary);
    PG_AUTO_FREE pg_buffer line = {0};
    pg_buffer_shell_words(&line, (const char *const[]){stage->bolt, binary, "--pa", "-p", traces, "-o", output, NULL});
    pg_buffer_printf(&line, " %s && ", flags);
    pg_buffer_shell_words(&line, (const char *const[]){"mv", "-f", output, binary, NULL});
    const char *command = pg_keep_string(state, pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&line))));
    pg_show_command(state, command);
    pg_vec_push(&stage->files, traces);
    pg_vec_push(&stage->commands, command);

    /* The paths are passed as arguments, since /bin/sh may lack the $'...' that the shown command can hold. */
    PG_AUTO_FREE char *script = pg_format("\"$0\" \"$1\" --pa -p \"$2\" -o \"$3\" %s && mv -f \"$3\" \"$1\"", flags);
    const char *argv[] = {"/bin/sh", "-c", script, stage->bolt, binary, traces, output, NULL};
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv};
    struct pg_error *error = pg_job_run(state->request->jobs, &job, "BOLT");
    unlink(output);
    return error;
}

static struct pg_error *apply_bolt(const struct pg_optimize_state *state, const char *recording)
{
    const pg_words *binaries = &state->result->binaries;
    for (size_t i = 0; i < binaries->count; i++) {
        const char *binary = binaries->items[i];
        const char *traces = pg_keep_string(state, pg_format("%s.%zu.traces", state->request->profile, i + 1));
        struct pg_request request = pg_training_request(state, &recording, traces);
        request.binaries = (struct pg_paths){&binary, 1};
        request.write.format = PG_FORMAT_BOLT;
        PG_AUTO_CONVERSION struct pg_conversion conversion = {0};
        struct pg_error *error = pg_training_convert(state, &request, &conversion);
        if (error && (!i || pg_error_is(error, PG_ERROR_NO_MEMORY)))
            return error;

        /* A binary that was hardly sampled the first time may have no sample now. */
        bool has_traces = !error;
        pg_error_destroy(error);
        PG_TRY(pg_jobs_check_interrupt(state->request->jobs));
        if (has_traces)
            PG_TRY(bolt_binary(state, binary, traces, pg_bolt_flags(conversion.products.items->has_relocations)));
        else
            pg_show_note(state, pg_format("%s gave no traces, and keeps its layout", binary));
    }
    return NULL;
}

static struct pg_error *apply_propeller(struct pg_optimize_state *state, const char *recording)
{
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

static void warn_of_no_turns(const struct pg_optimize_state *state)
{
    pg_warn(&state->result->warnings,
            "the post-link stage is left out, since its gain cannot be measured\nthe builds cannot take turns: %s",
            state->why_no_turns);
}

/* Decides whether the layout is kept. */
static struct pg_error *judge(struct pg_optimize_state *state, struct pg_stash *before)
{
    struct pg_post_link_result *stage = &state->result->post_link;
    pg_show_step(state, "Timing the build with and without the layout");
    pg_show_command(state, state->request->test);
    PG_TRY(pg_time_in_turns(state, before, &stage->comparison));
    if (state->why_no_turns) {
        warn_of_no_turns(state);
        return NULL;
    }
    const struct pg_speedup *speedup = &stage->comparison.speedup;
    if (stage->comparison.output_differs)
        pg_warn(&state->result->warnings, "the layout is not kept, since the workload prints something else with it\n"
                                          "let the workload print nothing that depends on addresses or on time");
    stage->is_timed = true;
    stage->is_kept = !stage->comparison.output_differs && pg_speedup_verdict(speedup) != PG_SPEED_SLOWER;
    pg_show_note(state,
                 pg_format("the layout's speed-up is %.3fx (%.3fx to %.3fx); %s", speedup->ratio, speedup->low,
                           speedup->high,
                           stage->is_kept ? "it is not measurably slower, so it is kept" : "it is taken out again"));
    return NULL;
}

struct pg_error *pg_post_link_run(struct pg_optimize_state *state, uint64_t runs)
{
    struct pg_optimize_result *result = state->result;
    PG_CLEANUP(pg_stash_deinit) struct pg_stash before = {0};
    if (!state->why_no_turns)
        PG_TRY(pg_give_up_turns(state, pg_stash_fill(&before, &state->last_build)));
    if (state->why_no_turns) {
        warn_of_no_turns(state);
        return NULL;
    }
    pg_show_step(state, "Recording the optimised build");
    const char *recording = pg_keep_string(state, pg_format("%s.layout.perf.data", state->request->profile));
    PG_TRY(pg_training_record(state, recording, false, runs));

    bool by_bolt = state->request->post_link == PG_POST_LINK_BOLT;
    size_t flags_before = result->flags.added[PG_COMPILER_CLANG].count;
    pg_show_step(state, by_bolt ? "Laying out the code with BOLT" : "Building with Propeller's layout");
    struct pg_error *error = by_bolt ? apply_bolt(state, recording) : apply_propeller(state, recording);
    error = error ? error : judge(state, &before);
    if (result->post_link.is_kept)
        return error;

    /* After Propeller the object files have the layout too, so only a build takes it out for good. */
    result->flags.added[PG_COMPILER_CLANG].count = flags_before;
    if (by_bolt || error)
        return pg_error_first(error, pg_stash_put_back(&before));
    return pg_build_project(state, &result->flags);
}
