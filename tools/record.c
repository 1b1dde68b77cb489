/* profgen record: branch samples of a command or of running processes. */
#include "record/record.h"

#include <inttypes.h>
#include <math.h>

#include "messages.h"
#include "os/overwrite.h"
#include "os/path.h"
#include "os/signals.h"
#include "rare/rare.h"
#include "record/arguments.h"
#include "record/profile.h"
#include "record/result.h"

/* The libraries that a program will load cannot all be known beforehand, so no output may replace any binary. */
static struct pg_error *check_outputs(const struct record_arguments *arguments, struct pg_paths programs)
{
    PG_EACH (path, &programs)
        pg_overwrite_note_input(*path);
    const char *outputs[] = {arguments->options.output, arguments->profile, arguments->conversion.stats};
    PG_TRY(pg_overwrite_check(outputs, PG_LENGTH(outputs)));
    for (size_t i = 0; i < PG_LENGTH(outputs); i++)
        if (outputs[i] && pg_path_elf_type(outputs[i]))
            return pg_error_new(
                PG_ERROR_USAGE,
                "%s is a program or a library, and would be overwritten\nchoose another name for the output",
                outputs[i]);
    return NULL;
}

/* Says why the software sampler is in use, if it is, and warns of an option that only the other sampler has. */
static void say_opening(const struct pg_recorder *recorder, const struct pg_record_options *options)
{
    const char *method = pg_recorder_software_method(recorder), *reason = pg_recorder_fallback_reason(recorder);
    if (reason && !strstr(method, "perf_event")) /* the method has the same reason, if perf events are refused */
        say("sampling in software: %.*s; %s", (int)strcspn(reason, "\n"), reason, method);
    else if (method)
        say("sampling in software: %s", method);
    if (method && options->period)
        say_warning("-c is ignored, since the software sampler counts time\nset its rate with -F");
    if (!method && options->overhead > 0)
        say_warning("--overhead is ignored, since the hardware sampler is in use\nset its rate with -c or -F");
}

static void say_figures(const struct pg_record_stats *stats, const char *output)
{
    bool is_measurable = stats->program_seconds >= PG_LEAST_MEASURABLE_SECONDS;
    PG_AUTO_FREE char *slowdown = is_measurable ? pg_format(" and slowed the program by about %.0f%%",
                                                            100 * stats->lost_seconds / stats->program_seconds)
                                                : NULL;
    say("wrote %" PRIu64 " sample%s to %s; recording took %.2f s of CPU%s", stats->samples,
        stats->samples == 1 ? "" : "s", output, stats->recorder_seconds, slowdown ? slowdown : "");
    if (is_measurable && stats->user_seconds > 0)
        say("the program used %.2f s of user time, so that is %.0f samples a second", stats->user_seconds,
            (double)stats->samples / stats->user_seconds);
}

static void say_stability(double agreement, double goal)
{
    if (agreement >= goal)
        say("the recording is stable: its earlier and its later half agree to %.0f%%", floor(100 * agreement));
    else if (agreement > 0)
        say_warning("the recording ended before it was stable: its halves agree to %.0f%%, and %.0f%% is wanted",
                    floor(100 * agreement), 100 * goal);
    else
        say_warning("the recording ended before it had enough samples to tell whether it is stable");
}

static struct pg_error *count(const struct record_arguments *arguments, struct pg_recorder *recorder,
                              struct pg_rare_run *rare, const char *result_path)
{
    PG_CLEANUP(pg_record_result_deinit) struct pg_record_stats stats = {0};
    PG_TRY(pg_recorder_run(recorder, &stats));
    PG_TRY(pg_rare_run_finish(rare, &stats.counted_functions, &stats.warnings));
    if (result_path)
        PG_TRY(pg_record_result_save(result_path, &stats));
    if (arguments->conversion.quiet)
        return NULL;
    say("added the counts of %zu thinly sampled function%s to %s", stats.counted_functions,
        stats.counted_functions == 1 ? "" : "s", arguments->options.output);
    say_warnings(&stats.warnings);
    return NULL;
}

/* `rare` is NULL unless rare code is counted in place of sampling. */
static struct pg_error *record(struct record_arguments *arguments, struct pg_recorder *recorder,
                               struct pg_rare_run *rare, const char *result_path)
{
    struct pg_paths programs;
    programs.count = pg_recorder_programs(recorder, &programs.items);
    PG_TRY(check_outputs(arguments, programs));
    if (arguments->converts)
        PG_TRY(profile_prepare(arguments, programs));
    if (rare)
        return count(arguments, recorder, rare, result_path);
    bool quiet = arguments->conversion.quiet;
    if (!quiet)
        say_opening(recorder, &arguments->options);
    PG_CLEANUP(pg_record_result_deinit) struct pg_record_stats stats = {0};
    PG_TRY(pg_recorder_run(recorder, &stats));
    if (result_path)
        PG_TRY(pg_record_result_save(result_path, &stats));
    double goal = arguments->options.until_stable.goal;
    if (!quiet) {
        PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
        bool judges_stability = goal > 0 || arguments->converts;
        pg_record_result_judge(&stats, arguments->options.pid_count, !judges_stability, "raise -F", &warnings);
        say_figures(&stats, arguments->options.output);
        say_warnings(&warnings);
    }
    if (!quiet && goal > 0)
        say_stability(stats.agreement, goal);
    if (arguments->converts && !stats.samples)
        return pg_error_new(PG_ERROR_USAGE, "no profile is written, since the recording has no samples");
    return NULL;
}

static struct pg_error *run(char **argv, int *status)
{
    PG_CLEANUP(record_arguments_deinit) struct record_arguments arguments = {0};
    PG_TRY(record_arguments_read(&arguments, argv, &record_command));

    /* The recorded command must not inherit the variable. */
    const char *variable = getenv(PG_RECORD_RESULT_VARIABLE);
    PG_AUTO_FREE char *result_path = variable ? pg_format("%s", variable) : NULL;
    unsetenv(PG_RECORD_RESULT_VARIABLE);
    struct pg_record_options options = arguments.options;
    PG_CLEANUP(pg_rare_run_destroy_variable) struct pg_rare_run *rare = NULL;
    if (arguments.counts_rare_code) {
        PG_TRY(pg_rare_run_create(options.output, arguments.repeats, &rare));
        PG_TRY(pg_rare_run_export(rare));
        options.sampler = PG_SAMPLER_NONE;
        options.output = "/dev/null";
    }
    struct pg_recorder *recorder;
    PG_TRY(pg_recorder_create(&options, &recorder));

    /* The command may run on for long after the recording, so neither an error nor the profile waits for it. */
    struct pg_error *error = record(&arguments, recorder, rare, result_path);
    if (arguments.converts)
        pg_recorder_return_signals(recorder);
    *status = error || (arguments.converts && !profile_make(&arguments));
    if (error)
        say_error(error);
    int ending = pg_recorder_wait(recorder);
    pg_recorder_destroy(recorder);
    if (!*status)
        *status = pg_end_like_command(ending);
    return NULL;
}

const struct command record_command = {
    "record",
    "Usage: profgen record [OPTIONS] -- COMMAND...\n"
    "       profgen record [OPTIONS] -p PID,... [-- LOAD COMMAND...]\n"
    "\n"
    "Records the taken branches of a program, its threads and its children as perf.data.\n"
    "The exit status is the command's.\n"
    "\n"
    "What to record:\n"
    "  -p, --pid=PID,...    running processes, until they end, Ctrl-C, or the end of a load command\n"
    "  -g                   call stacks too, for a context-sensitive profile\n"
    "  --delay=SECONDS      start after this time, to skip a warm-up\n"
    "  --duration=SECONDS   stop after this time; until then, follow a command that becomes a daemon\n"
    "  --until-stable       stop when more samples would no longer change the profile\n"
    "  --count-rare         run a recorded command again, and add exact counts of its thinly sampled\n"
    "                       functions to the recording; needs profgen build --countable\n"
    "  --repeats=N          with --count-rare, the recording holds N runs like this one (default: 1)\n"
    "\n"
    "Output:\n"
    "  -o, --output=FILE    the recording (default: perf.data)\n"
    "  --profile=FILE       also convert it, to one profile of your own sampled programs and libraries\n"
    "  --output-dir=DIR     or to a profile for each of them\n"
    "  --binary=FILE        convert only for this binary; may be repeated\n"
    "  --format=FORMAT      extbinary, text, binary, gcc, bolt or propeller (default: what the compiler reads)\n"
    "  --quiet              print only errors\n"
    "  --strict, --stats=FILE and the other options of a conversion work too; see profgen --help\n"
    "\n" DEBUG_INFO_HELP "\n"
    "Sampling:\n"
    "  --sampler=KIND       hardware, software, or auto (default): hardware where it works\n"
    "  -F HZ                samples per CPU second (default in software: a few thousand)\n"
    "  --overhead=PERCENT   in software, the slowdown to stay within (default: 5, or no limit with -F)\n"
    "  --no-agent           in software, load nothing into the command; this needs perf events\n"
    "  -c PERIOD            in hardware, taken branches between samples (default: 100003)\n"
    "  --event=NAME         the hardware event, as a libpfm4 name or a raw code such as r20c4\n",
    run};
