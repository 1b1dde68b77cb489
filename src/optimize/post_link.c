#include "optimize/post_link.h"

#include <unistd.h>

#include "base/quote.h"
#include "convert/compiler_flags.h"

/* Takes the text, and returns a copy that lasts as long as the result. */
static const char *lasting(const struct pg_optimizer *optimizer, char *text)
{
    PG_AUTO_FREE char *taken = text;
    return pg_arena_copy(&optimizer->result->training.arena, taken, strlen(taken));
}

static struct pg_error *run_shell(const struct pg_optimizer *optimizer, const char *line, const char *what)
{
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = PG_SHELL_ARGV(line)};
    return pg_job_run(optimizer->workshop->jobs, &job, what);
}

struct pg_error *pg_post_link_find_tool(const struct pg_optimizer *optimizer)
{
    static const char *const names[] = {"llvm-bolt-22", "llvm-bolt"};
    if (optimizer->request->post_link != PG_POST_LINK_BOLT)
        return NULL;
    for (size_t i = 0; i < PG_LENGTH(names); i++) {
        PG_AUTO_FREE char *line = pg_format("command -v %s", names[i]);
        struct pg_error *error = run_shell(optimizer, line, names[i]);
        if (!error || pg_error_is(error, PG_ERROR_NO_MEMORY)) {
            optimizer->result->layout.bolt = names[i];
            return error;
        }
        pg_error_destroy(error);
    }
    return pg_error_new(PG_ERROR_NOT_FOUND, "neither llvm-bolt-22 nor llvm-bolt is on the PATH\n"
                                            "install BOLT 22, which is Debian's package bolt-22");
}

struct pg_error *pg_post_link_check_build(const struct pg_optimizer *optimizer)
{
    const struct pg_build *build = &optimizer->last_build;
    if (optimizer->request->post_link != PG_POST_LINK_PROPELLER)
        return NULL;
    if (optimizer->request->kind != PG_RECIPE_BEST && optimizer->request->kind != PG_RECIPE_LINES)
        return pg_error_new(PG_ERROR_USAGE, "clang cannot split a function that has pseudo-probes, as Propeller needs\n"
                                            "ask for the kind \"lines\", or for none");
    optimizer->result->training.kind = PG_RECIPE_LINES;
    if (build->sources[PG_COMPILER_CLANG] && !build->sources[PG_COMPILER_RUSTC])
        return NULL;
    return pg_error_new(PG_ERROR_USAGE,
                        "Propeller needs clang, but the build compiles with %s\nask for BOLT, which takes any compiler",
                        build->sources[PG_COMPILER_RUSTC] ? "rustc" : "gcc");
}

static struct pg_error *bolt_binary(const struct pg_optimizer *optimizer, const char *binary, const char *traces)
{
    struct pg_layout_result *layout = &optimizer->result->layout;
    PG_AUTO_FREE char *output = pg_format("%s.profgen-bolt", binary);
    struct pg_elf *elf;
    PG_TRY(pg_elf_open(binary, &elf));
    const char *flags = pg_bolt_flags(pg_elf_has_relocations(elf));
    pg_elf_close(elf);
    PG_AUTO_FREE pg_buffer line = {0};
    pg_buffer_shell_words(&line, (const char *const[]){layout->bolt, binary, "--pa", "-p", traces, "-o", output, NULL});
    pg_buffer_printf(&line, " %s && ", flags);
    pg_buffer_shell_words(&line, (const char *const[]){"mv", "-f", output, binary, NULL});
    const char *command = lasting(optimizer, pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&line))));
    pg_optimizer_show_command(optimizer, command);
    pg_vec_push(&layout->files, traces);
    pg_vec_push(&layout->commands, command);

    /* The paths are passed as arguments, since /bin/sh may lack the $'...' that the shown command can hold. */
    PG_AUTO_FREE char *script = pg_format("\"$0\" \"$1\" --pa -p \"$2\" -o \"$3\" %s && mv -f \"$3\" \"$1\"", flags);
    const char *argv[] = {"/bin/sh", "-c", script, layout->bolt, binary, traces, output, NULL};
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = argv};
    struct pg_error *error = pg_job_run(optimizer->workshop->jobs, &job, "BOLT");
    unlink(output);
    return error;
}

static struct pg_error *apply_bolt(const struct pg_optimizer *optimizer, const char *recording)
{
    const struct pg_workshop *workshop = optimizer->workshop;
    const struct pg_training *training = &optimizer->result->training;
    for (size_t i = 0; i < training->binaries.count; i++) {
        const char *binary = training->binaries.items[i];
        const char *traces = lasting(optimizer, pg_format("%s.%zu.traces", training->profile, i + 1));
        struct pg_error *error =
            pg_run_conversion(workshop, (const char *const[]){workshop->profgen, "--perfdata", recording, "--binary",
                                                              binary, "--format=bolt", "-o", traces, NULL});
        if (error && (!i || pg_error_is(error, PG_ERROR_NO_MEMORY)))
            return error;

        /* A binary that was hardly sampled the first time may have no sample now. */
        bool has_traces = !error;
        pg_error_destroy(error);
        PG_TRY(pg_jobs_check_interrupt(workshop->jobs));
        if (has_traces)
            PG_TRY(bolt_binary(optimizer, binary, traces));
        else
            pg_optimizer_note(optimizer, pg_format("%s gave no traces, and keeps its layout", binary));
    }
    return NULL;
}

static struct pg_error *apply_propeller(struct pg_optimizer *optimizer, const char *recording)
{
    struct pg_optimization *result = optimizer->result;
    const char *clusters = lasting(optimizer, pg_format("%s.clusters", result->training.profile));
    const char *order = lasting(optimizer, pg_format("%s.order", result->training.profile));
    PG_AUTO_FREE pg_words words = {0};
    PG_ADD_WORDS(&words, optimizer->workshop->profgen, "--perfdata", recording);
    PG_EACH (binary, &result->training.binaries)
        PG_ADD_WORDS(&words, "--binary", *binary);
    if (result->training.binaries.count > 1)
        PG_ADD_WORDS(&words, "--combine");
    PG_ADD_WORDS(&words, "--format=propeller", "-o", clusters, "--symbol-order", order, NULL);
    PG_TRY(pg_run_conversion(optimizer->workshop, words.items));
    PG_ADD_WORDS(&result->layout.files, clusters, order);
    pg_recipe_use_propeller(clusters, order, &result->training.arena, &result->flags);
    return pg_optimizer_build(optimizer, &result->flags);
}

static void warn_of_obstacle(const struct pg_optimizer *optimizer)
{
    pg_warn(optimizer->workshop->warnings,
            "the post-link stage is left out, since its gain cannot be measured\nthe builds cannot take turns: %s",
            optimizer->obstacle);
}

/* Decides whether the layout is kept. */
static struct pg_error *judge(struct pg_optimizer *optimizer, struct pg_stash *before)
{
    struct pg_layout_result *layout = &optimizer->result->layout;
    pg_optimizer_begin_step(optimizer, "Timing the build with and without the layout");
    pg_optimizer_show_command(optimizer, optimizer->workshop->project->test);
    PG_TRY(pg_optimizer_time_in_turns(optimizer, before, &layout->comparison));
    if (optimizer->obstacle) {
        warn_of_obstacle(optimizer);
        return NULL;
    }
    const struct pg_speedup *speedup = &layout->comparison.speedup;
    if (layout->comparison.output_differs)
        pg_warn(optimizer->workshop->warnings,
                "the layout is not kept, since the workload prints something else with it\n"
                "let the workload print nothing that depends on addresses or on time");
    layout->is_timed = true;
    layout->is_kept = !layout->comparison.output_differs && pg_speedup_verdict(speedup) != PG_SPEED_SLOWER;
    pg_optimizer_note(
        optimizer,
        pg_format("the layout's speed-up is %.3fx (%.3fx to %.3fx); %s", speedup->ratio, speedup->low, speedup->high,
                  layout->is_kept ? "it is not measurably slower, so it is kept" : "it is taken out again"));
    return NULL;
}

struct pg_error *pg_post_link_run(struct pg_optimizer *optimizer, uint64_t runs)
{
    struct pg_optimization *result = optimizer->result;
    PG_CLEANUP(pg_stash_deinit) struct pg_stash before = {0};
    if (!optimizer->obstacle)
        PG_TRY(pg_optimizer_note_obstacle(optimizer, pg_stash_fill(&before, &optimizer->last_build)));
    if (optimizer->obstacle) {
        warn_of_obstacle(optimizer);
        return NULL;
    }
    pg_optimizer_begin_step(optimizer, "Recording the optimised build");
    const char *recording = lasting(optimizer, pg_format("%s.layout.perf.data", result->training.profile));
    PG_TRY(pg_training_record(optimizer->workshop, &(struct pg_training){.recording = recording}, runs));

    bool by_bolt = optimizer->request->post_link == PG_POST_LINK_BOLT;
    size_t flags_before = result->flags.added[PG_COMPILER_CLANG].count;
    pg_optimizer_begin_step(optimizer, by_bolt ? "Laying out the code with BOLT" : "Building with Propeller's layout");
    struct pg_error *error = by_bolt ? apply_bolt(optimizer, recording) : apply_propeller(optimizer, recording);
    error = error ? error : judge(optimizer, &before);
    if (result->layout.is_kept)
        return error;

    /* After Propeller the object files have the layout too, so only a build takes it out for good. */
    result->flags.added[PG_COMPILER_CLANG].count = flags_before;
    if (by_bolt || error)
        return pg_error_first(error, pg_stash_put_back(&before));
    return pg_optimizer_build(optimizer, &result->flags);
}
