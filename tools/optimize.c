/* profgen optimize: from an unchanged project to a faster build. */
#include "optimize/optimize.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/phases.h"
#include "base/quote.h"
#include "compare/timing.h"
#include "messages.h"
#include "os/output.h"
#include "os/overwrite.h"
#include "reader/reader.h"

static const char help[] =
    "Usage: profgen optimize --build=COMMAND --run=COMMAND [OPTION...]\n"
    "\n"
    "Builds a project, records its workload, builds it again with the profile, and measures the gain.\n"
    "The project needs no change, and may use clang, gcc or rustc. The optimised build stays in place.\n"
    "\n"
    "  --build=COMMAND       builds the project; its first run must compile everything\n"
    "  --run=COMMAND         the workload to train on\n"
    "  --test=COMMAND        the workload to time (default: that of --run)\n"
    "  --serve=COMMAND       starts a server, which is recorded while --run puts a load on it\n"
    "  --serve-wait=SECONDS  the longest wait for the server to listen (default: 30)\n"
    "  -o, --output=FILE     the profile (default: profgen.prof); the recording goes to FILE.perf.data\n"
    "  --kind=KIND           lines, probes or contexts (default: probes with clang, otherwise lines)\n"
    "  --post-link=TOOL      also lay out the code with bolt or propeller, and keep that unless it is slower\n"
    "  --record-time=SECONDS repeat a short workload until this much is recorded (default: 10)\n" TIMING_HELP "\n"
    "Examples:\n"
    "  profgen optimize --build='make clean && make -j8' --run='./app input.txt'\n"
    "  profgen optimize --build='cargo clean && cargo build --release' --run='target/release/app'\n";

static const char *const names[] = {[PG_BEFORE] = "baseline", [PG_AFTER] = "optimised"};

struct display {
    pg_warnings *warnings; /* all are kept, for the JSON */
    size_t shown_warnings;
    int step, steps;
    double step_began;
};

static void show_warnings(struct display *display)
{
    end_ticks();
    for (; display->shown_warnings < display->warnings->count; display->shown_warnings++)
        say_warnings(&(pg_warnings){.items = &display->warnings->items[display->shown_warnings], .count = 1});
}

static void show_step(void *context, const char *title)
{
    struct display *display = context;
    show_warnings(display);
    display->step_began = pg_seconds_now();
    say("step %d of %d: %s", ++display->step, display->steps, title);
}

static void show_command_line(void *context, const char *line)
{
    (void)context;
    end_ticks();
    fprintf(stderr, "  $ %s\n", line);
}

static void show_note(void *context, const char *text)
{
    end_ticks();
    fprintf(stderr, "  %s (%.1f s)\n", text, pg_seconds_now() - ((struct display *)context)->step_began);
}

static void print_text(const struct pg_optimize_request *request, const struct pg_optimize_result *result,
                       const struct timing_settings *settings, pg_buffer *out)
{
    put_comparison(out, &result->comparison, settings, names);
    if (!result->timed_in_turns)
        pg_buffer_text(out, "  The builds were timed one after the other, so this figure is less certain.\n");
    if (pg_speedup_verdict(&result->comparison.speedup) != PG_SPEED_FASTER)
        pg_buffer_text(out, "The timing shows no gain on this workload.\n");
    const struct pg_post_link_result *stage = &result->post_link;
    if (stage->is_timed)
        pg_buffer_printf(out, "The post-link layout is %s. Its own speed-up is %.3fx (%.3fx to %.3fx).\n",
                         stage->is_kept ? "included" : "left out", stage->comparison.speedup.ratio,
                         stage->comparison.speedup.low, stage->comparison.speedup.high);
    pg_buffer_printf(out, "The optimised build is in place. The profile is %s\n", request->profile);
    pg_buffer_text(out,
                   "To use it without profgen, add these flags to the project's own, for compiling and linking:\n");
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        const pg_words *flags = &result->flags.added[compiler];
        if (!flags->count)
            continue;
        pg_buffer_printf(out, "  %s%s:", pg_compiler_name(compiler),
                         pg_recipe_needs_bootstrap(flags) ? " (with RUSTC_BOOTSTRAP=1 in the environment)" : "");
        PG_EACH (flag, flags) {
            pg_vec_push(out, ' ');
            pg_buffer_shell_word(out, *flag);
        }
        pg_vec_push(out, '\n');
    }
    for (size_t i = 0; stage->is_kept && i < stage->commands.count; i++)
        pg_buffer_printf(out, "%s  %s\n", i ? "" : "After that build, run:\n", stage->commands.items[i]);
    if (stage->is_kept && stage->commands.count)
        pg_buffer_text(out, "To strip these binaries, use llvm-strip. GNU strip breaks what BOLT wrote.\n");
}

static void put_json_words(struct pg_json *json, const char *key, const pg_words *argv)
{
    pg_json_begin_array(json, key);
    PG_EACH (word, argv)
        pg_json_text(json, NULL, *word);
    pg_json_end_array(json);
}

static void put_json_post_link(struct pg_json *json, enum pg_post_link tool, const struct pg_post_link_result *stage)
{
    const struct pg_speedup *speedup = &stage->comparison.speedup;
    pg_json_new_line(json, 1);
    pg_json_begin_object(json, "post_link");
    pg_json_text(json, "tool", pg_post_link_names[tool]);
    pg_json_bool(json, "kept", stage->is_kept);
    pg_json_fixed(json, "speedup", stage->is_timed ? speedup->ratio : NAN, 6);
    pg_json_fixed(json, "low", stage->is_timed ? speedup->low : NAN, 6);
    pg_json_fixed(json, "high", stage->is_timed ? speedup->high : NAN, 6);
    put_json_words(json, "files", &stage->files);
    put_json_words(json, "commands", &stage->commands);
    pg_json_end_object(json);
}

static void print_json(const struct pg_optimize_request *request, const struct pg_optimize_result *result,
                       const struct timing_settings *settings, pg_buffer *out)
{
    struct pg_json json = {.out = out};
    pg_json_begin_object(&json, NULL);
    put_comparison_json(&json, &result->comparison, settings, &result->warnings);
    pg_json_bool(&json, "timed_in_turns", result->timed_in_turns);
    pg_json_new_line(&json, 1);
    pg_json_text(&json, "profile", request->profile);
    pg_json_text(&json, "recording", request->recording);
    pg_json_text(&json, "kind", pg_recipe_names[result->kind]);
    pg_json_u64(&json, "samples", result->samples);
    pg_json_fixed(&json, "applies", result->is_checked ? result->applies : NAN, 6);
    pg_json_new_line(&json, 1);
    PG_AUTO_FREE char *errors = pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&result->workload_errors)));
    pg_json_text(&json, "workload_stderr", errors);
    pg_json_new_line(&json, 1);
    put_json_words(&json, "binaries", &result->binaries);
    pg_json_new_line(&json, 1);
    pg_json_begin_object(&json, "flags");
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++)
        if (result->flags.added[compiler].count)
            put_json_words(&json, pg_compiler_name(compiler), &result->flags.added[compiler]);
    pg_json_end_object(&json);
    if (request->post_link)
        put_json_post_link(&json, request->post_link, &result->post_link);
    pg_json_end_object(&json);
}

static struct pg_error *find_kind(const char *name, enum pg_recipe_kind *ret)
{
    for (*ret = 0; *ret < PG_RECIPE_KIND_COUNT; (*ret)++)
        if (!name || strcmp(name, pg_recipe_names[*ret]) == 0)
            return NULL;
    return pg_error_new(PG_ERROR_USAGE, "--kind is lines, probes or contexts, not \"%s\"", name);
}

static struct pg_error *find_post_link(const char *name, enum pg_post_link *ret)
{
    for (*ret = 0; *ret < PG_POST_LINK_COUNT; (*ret)++)
        if (!name || strcmp(name, pg_post_link_names[*ret]) == 0)
            return NULL;
    return pg_error_new(PG_ERROR_USAGE, "--post-link is bolt or propeller, not \"%s\"", name);
}

/* The conversion guards only its own inputs, and cannot know which files the build reads. */
static struct pg_error *check_is_profile(const char *path)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    PG_AUTO_FREE struct pg_profile_file file = {0};
    struct pg_error *error = pg_profile_read_file(&profile, path, &file);
    pg_overwrite_allow_update(path);
    if (!pg_error_is(error, PG_ERROR_BAD_INPUT))
        return error;
    pg_error_destroy(error);
    return pg_error_new(PG_ERROR_USAGE, "%s exists and is not a profile\nremove it, or give another --output", path);
}

/* The compilers run in other directories, so they need the absolute path. Finding out now that it cannot be written
 * saves two builds. */
static struct pg_error *find_profile_path(const char *output, char **ret)
{
    const char *slash = strrchr(output, '/'), *name = slash ? slash + 1 : output;
    struct stat facts;
    if (!*name || strcmp(output, "-") == 0 || strchr(output, '\n') ||
        (stat(output, &facts) == 0 && !S_ISREG(facts.st_mode)))
        return pg_error_new(PG_ERROR_USAGE, "--output needs the name of a regular file, which the compiler will read");
    if (stat(output, &facts) == 0 && facts.st_size)
        PG_TRY(check_is_profile(output));
    PG_AUTO_FREE char *directory = pg_format("%.*s.", (int)(name - output), output);
    PG_AUTO_FREE char *real = pg_real_path(directory);
    if (!real || access(real, W_OK) != 0)
        return pg_error_system(errno, "write", output);
    *ret = pg_format("%s/%s", real, name);
    return NULL;
}

static struct pg_error *optimize(struct pg_optimize_request request, struct pg_optimize_result *ret)
{
    PG_AUTO_FREE char *profgen = pg_real_path("/proc/self/exe");
    if (!profgen)
        return pg_error_system(errno, "find profgen itself through", "/proc/self/exe");
    struct display display = {.warnings = &ret->warnings,
                              .steps = PG_OPTIMIZE_STEPS + (request.post_link ? PG_POST_LINK_STEPS : 0)};
    struct pg_jobs jobs = {.on_tick = show_tick, .context = &display.step_began};
    request.jobs = &jobs;
    request.profgen = profgen;
    request.observer = (struct pg_optimize_observer){&display, show_step, show_command_line, show_note};
    pg_jobs_begin(&jobs);
    struct pg_error *error = pg_optimize(&request, ret);
    if (!error)
        judge_output(&ret->comparison, (const char *const[]){"the baseline", "the optimised build"}, &ret->warnings);
    show_warnings(&display);
    pg_jobs_end(&jobs);
    return error;
}

static struct pg_error *run(char **argv, int *status)
{
    struct pg_optimize_request request = {.serve_wait_seconds = 30, .record_seconds = 10};
    struct timing_settings settings = TIMING_DEFAULTS;
    const char *output = "profgen.prof", *kind = NULL, *post_link = NULL;
    const struct option options[] = {OPTION("build", &request.build),
                                     OPTION("run", &request.run),
                                     OPTION("test", &request.test),
                                     OPTION("serve", &request.serve),
                                     OPTION("serve-wait", &request.serve_wait_seconds),
                                     OPTION("output o", &output),
                                     OPTION("kind", &kind),
                                     OPTION("post-link", &post_link),
                                     OPTION("record-time", &request.record_seconds),
                                     TIMING_OPTIONS(settings)};
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &optimize_command, options, PG_LENGTH(options)));
    if (line.operands.count || !request.build || !request.run)
        return pg_error_new(PG_ERROR_USAGE, "optimize needs --build and --run, each with one quoted command\n"
                                            "profgen optimize --help has examples");
    if (!(request.record_seconds >= 0 && request.serve_wait_seconds >= 0))
        return pg_error_new(PG_ERROR_USAGE, "--record-time and --serve-wait need a number of seconds");
    request.test = request.test ? request.test : request.run;
    PG_TRY(find_kind(kind, &request.kind));
    PG_TRY(find_post_link(post_link, &request.post_link));
    PG_TRY(timing_options(&settings, &request.timing));
    PG_TRY(thread_count(0, &request.threads));
    PG_AUTO_FREE char *profile = NULL;
    PG_TRY(find_profile_path(output, &profile));
    PG_AUTO_FREE char *recording = pg_format("%s.perf.data", profile);
    request.profile = profile;
    request.recording = recording;

    PG_CLEANUP(pg_optimize_result_deinit) struct pg_optimize_result result = {0};
    PG_TRY(optimize(request, &result));
    *status = judge_gain(&result.comparison, &settings);
    PG_AUTO_FREE pg_buffer out = {0};
    if (settings.json)
        print_json(&request, &result, &settings, &out);
    else
        print_text(&request, &result, &settings, &out);
    return pg_output_write("-", pg_buffer_str(&out));
}

const struct command optimize_command = {"optimize", help, run};
