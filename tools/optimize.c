/* profgen optimize: from an unchanged project to a faster build. */
#include "optimize/optimize.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/phases.h"
#include "messages.h"
#include "optimize/result.h"
#include "os/output.h"
#include "os/overwrite.h"
#include "reader/reader.h"

static const char help[] =
    "Usage: profgen optimize --build=COMMAND --run=COMMAND [OPTION...]\n"
    "\n"
    "Builds a project, records its workload, builds it again with the profile, and measures the gain.\n"
    "The project needs no change, and may use clang, gcc or rustc. The optimised build stays if it runs\n"
    "right and is not slower. Otherwise the baseline is put back.\n"
    "\n"
    "  --build=COMMAND       builds the project; its first run must compile everything\n"
    "  --run=COMMAND         the workload to train on; may be repeated\n"
    "  --test=COMMAND        the workload to time; may be repeated (default: those of --run)\n"
    "  --verify=COMMAND      the project's tests, which both builds must pass\n"
    "  --ignore-output       accept that the two builds print different things\n"
    "  --serve=COMMAND       starts a server, which is recorded while --run puts a load on it\n"
    "  --serve-wait=SECONDS  the longest wait for the server to listen (default: 30)\n"
    "  -o, --output=FILE     the profile (default: profgen.prof); FILE.recipe and FILE.perf.data go beside it\n"
    "  --effort=EFFORT       quick builds one candidate, and normal (default) chooses among a few by their\n"
    "                        speed; max also tries ThinLTO, contexts, and BOLT or Propeller\n"
    "  --lto                 also try the best candidate with ThinLTO\n"
    "  --kind=KIND           lines, probes or contexts (default: probes with clang, except on Arm; else lines)\n"
    "  --post-link=TOOL      also lay out the code with bolt or propeller, and keep that unless it is slower\n"
    "  --bolt-arg=ARG        one more argument for BOLT; may be repeated\n"
    "  --sampler=KIND        hardware, software, or auto (default): hardware where it works\n"
    "  --record-time=SECONDS repeat a short workload until this much is recorded (default: 10)\n" TIMING_HELP "\n"
    "Examples:\n"
    "  profgen optimize --build='make clean && make -j8' --run='./app input.txt'\n"
    "  profgen optimize --build='cargo clean && cargo build --release' --run='target/release/app'\n";

struct display {
    pg_warnings *warnings; /* all are kept, for the JSON */
    size_t shown_warnings;
    int step, steps;
    const char *titles[PG_OPTIMIZE_STEPS + PG_POST_LINK_STEPS];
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

    /* A step that is repeated keeps its number. */
    for (int earlier = 0; earlier < PG_MIN(display->step, (int)PG_LENGTH(display->titles)); earlier++)
        if (display->titles[earlier] && strcmp(display->titles[earlier], title) == 0)
            display->step = earlier;
    if (strcmp(title, PG_OPTIMIZE_LAST_STEP) == 0)
        display->step = display->steps - 1;
    if (display->step < (int)PG_LENGTH(display->titles))
        display->titles[display->step] = title;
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

static struct pg_error *find_kind(const char *name, enum pg_recipe_kind *ret)
{
    for (*ret = 0; *ret < PG_RECIPE_KIND_COUNT; (*ret)++)
        if (!name || strcmp(name, pg_recipe_names[*ret]) == 0)
            return NULL;
    return pg_error_new(PG_ERROR_USAGE, "--kind is lines, probes or contexts, not \"%s\"", name);
}

static struct pg_error *find_effort(const char *name, enum pg_effort *ret)
{
    for (*ret = 0; *ret < PG_EFFORT_COUNT; (*ret)++)
        if (strcmp(name, pg_effort_names[*ret]) == 0)
            return NULL;
    return pg_error_new(PG_ERROR_USAGE, "--effort is quick, normal or max, not \"%s\"", name);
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
    if (!*name || strcmp(output, "-") == 0 || (stat(output, &facts) == 0 && !S_ISREG(facts.st_mode)))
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

/* The strings of a request, and what the command line holds besides. */
struct arguments {
    struct pg_optimize_request request;
    struct timing_settings settings;
    const char *output, *effort, *kind, *post_link;
    char *profile, *recording, *profgen;
};

static void arguments_deinit(struct arguments *arguments)
{
    free((void *)arguments->request.runs.items);
    free((void *)arguments->request.tests.items);
    free((void *)arguments->request.bolt_args.items);
    free(arguments->profile);
    free(arguments->recording);
    free(arguments->profgen);
}

static struct pg_error *complete_request(struct arguments *arguments, const struct command_line *line)
{
    struct pg_optimize_request *request = &arguments->request;
    if (line->operands.count || !request->build || !request->runs.count)
        return pg_error_new(PG_ERROR_USAGE, "optimize needs --build and --run, each with one quoted command\n"
                                            "profgen optimize --help has examples");
    if (!(request->record_seconds >= 0 && request->serve_wait_seconds >= 0))
        return pg_error_new(PG_ERROR_USAGE, "--record-time and --serve-wait need a number of seconds");
    if (strcmp(request->sampler, "auto") != 0 && strcmp(request->sampler, "hardware") != 0 &&
        strcmp(request->sampler, "software") != 0)
        return pg_error_new(PG_ERROR_USAGE, "--sampler needs auto, hardware or software, not \"%s\"", request->sampler);
    if (!request->tests.count)
        pg_vec_append(&request->tests, request->runs.items, request->runs.count);
    PG_TRY(find_effort(arguments->effort, &request->effort));
    PG_TRY(find_kind(arguments->kind, &request->kind));
    PG_TRY(find_post_link(arguments->post_link, &request->post_link));
    bool may_use_bolt = request->post_link ? request->post_link == PG_POST_LINK_BOLT : request->effort == PG_EFFORT_MAX;
    if (request->bolt_args.count && !may_use_bolt)
        return pg_error_new(PG_ERROR_USAGE, "--bolt-arg needs --post-link=bolt or --effort=max");
    PG_TRY(timing_options(&arguments->settings, &request->timing));
    request->least_ratio = arguments->settings.least_ratio;
    PG_TRY(thread_count(0, &request->threads));
    PG_TRY(find_profile_path(arguments->output, &arguments->profile));
    request->profile = arguments->profile;
    request->recording = arguments->recording = pg_format("%s.perf.data", arguments->profile);
    request->profgen = arguments->profgen = pg_real_path("/proc/self/exe");
    return request->profgen ? NULL : pg_error_system(errno, "find profgen itself through", "/proc/self/exe");
}

/* Takes the run's error, and returns it. */
static struct pg_error *report(const struct arguments *arguments, const struct pg_optimize_result *result,
                               struct pg_error *error)
{
    PG_AUTO_FREE pg_buffer out = {0};
    if (error && result->is_restored)
        say("the baseline is back in place, and no new profile is kept");
    if (arguments->settings.json)
        put_result_json(&out, &arguments->request, result, &arguments->settings, error);
    else if (!error)
        put_result_text(&out, &arguments->request, result, &arguments->settings);
    return pg_error_first(error, pg_output_write("-", pg_buffer_str(&out)));
}

/* The report is printed before pg_jobs_end, which lets a signal that has arrived end the process. */
static struct pg_error *optimize(const struct arguments *arguments, int *status)
{
    PG_CLEANUP(pg_optimize_result_deinit) struct pg_optimize_result result = {0};
    struct pg_optimize_request request = arguments->request;
    bool has_post_link = request.post_link || request.effort == PG_EFFORT_MAX;
    struct display display = {.warnings = &result.warnings,
                              .steps = PG_OPTIMIZE_STEPS + (has_post_link ? PG_POST_LINK_STEPS : 0)};
    struct pg_jobs jobs = {.on_tick = show_tick, .context = &display.step_began};
    request.jobs = &jobs;
    request.observer = (struct pg_optimize_observer){&display, show_step, show_command_line, show_note};
    pg_jobs_begin(&jobs);
    struct pg_error *error = pg_optimize(&request, &result);
    show_warnings(&display);
    if (!error && request.least_ratio > 0 && result.outcome != PG_OUTCOME_KEPT) {
        judge_gain(&result.tests.items[result.worst_test].comparison, &arguments->settings);
        *status = STATUS_GAIN_NOT_SHOWN;
    }
    error = report(arguments, &result, error);
    pg_jobs_end(&jobs);
    return error;
}

static struct pg_error *run(char **argv, int *status)
{
    PG_CLEANUP(arguments_deinit) struct arguments arguments = {
        .request = {.serve_wait_seconds = 30, .record_seconds = 10, .sampler = "auto"},
        .settings = TIMING_DEFAULTS,
        .output = "profgen.prof",
        .effort = "normal"};
    struct pg_optimize_request *request = &arguments.request;
    const struct option options[] = {OPTION("build", &request->build),
                                     OPTION("run", &request->runs),
                                     OPTION("test", &request->tests),
                                     OPTION("verify", &request->verify),
                                     OPTION("ignore-output", &request->ignores_output),
                                     OPTION("serve", &request->serve),
                                     OPTION("serve-wait", &request->serve_wait_seconds),
                                     OPTION("output o", &arguments.output),
                                     OPTION("effort", &arguments.effort),
                                     OPTION("lto", &request->tries_lto),
                                     OPTION("kind", &arguments.kind),
                                     OPTION("post-link", &arguments.post_link),
                                     OPTION("bolt-arg", &request->bolt_args),
                                     OPTION("sampler", &request->sampler),
                                     OPTION("record-time", &request->record_seconds),
                                     TIMING_OPTIONS(arguments.settings)};
    AUTO_COMMAND_LINE struct command_line line = {0};
    struct pg_error *error = parse_options(&line, argv, &optimize_command, options, PG_LENGTH(options));
    error = error ? error : complete_request(&arguments, &line);
    return error ? report(&arguments, &(struct pg_optimize_result){0}, error) : optimize(&arguments, status);
}

const struct command optimize_command = {"optimize", help, run};
