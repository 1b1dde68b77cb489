/* profgen compare: whether one command is faster than another. */
#include "base/phases.h"
#include "compare/timing.h"
#include "messages.h"
#include "os/output.h"

static const char help[] =
    "Usage: profgen compare --before=COMMAND --after=COMMAND [OPTION...]\n"
    "\n"
    "Runs both commands through the shell, in pairs, and prints the speed-up with its confidence interval.\n"
    "\n"
    "  --before=COMMAND      the baseline\n"
    "  --after=COMMAND       the command that should be faster\n" TIMING_HELP "\n"
    "Example:\n"
    "  profgen compare --before='old/app input' --after='new/app input' --min=1.05\n";

struct rivals {
    struct pg_jobs jobs;
    const char *commands[2];
    double started;
};

static const char *const names[] = {[PG_BEFORE] = "--before", [PG_AFTER] = "--after"};

static struct pg_error *time_side(void *context, enum pg_side side, struct pg_timed_run *ret)
{
    struct rivals *rivals = context;
    PG_AUTO_FREE char *what = pg_format("the command of %s (%s)", names[side], rivals->commands[side]);
    return pg_time_command(&rivals->jobs, rivals->commands[side], what, NULL, ret);
}

static struct pg_error *run(char **argv, int *status)
{
    struct rivals rivals = {.jobs = {.on_tick = show_tick, .context = &rivals.started}, .started = pg_seconds_now()};
    struct timing_settings settings = TIMING_DEFAULTS;
    const struct option options[] = {OPTION("before", &rivals.commands[PG_BEFORE]),
                                     OPTION("after", &rivals.commands[PG_AFTER]), TIMING_OPTIONS(settings)};
    AUTO_COMMAND_LINE struct command_line line = {0};
    PG_TRY(parse_options(&line, argv, &compare_command, options, PG_LENGTH(options)));
    if (line.operands.count || !rivals.commands[PG_BEFORE] || !rivals.commands[PG_AFTER])
        return pg_error_new(PG_ERROR_USAGE, "compare needs --before and --after, each with one quoted command\n"
                                            "profgen compare --help has an example");
    struct pg_compare_options timing;
    PG_TRY(timing_options(&settings, &timing));

    PG_AUTO_FREE struct pg_comparison comparison = {0};
    pg_jobs_begin(&rivals.jobs);
    struct pg_error *error = pg_compare(time_side, &rivals, &timing, &comparison);
    end_ticks();
    pg_jobs_end(&rivals.jobs);
    PG_TRY(error);

    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    judge_output(&comparison, names, &warnings);
    say_warnings(&warnings);
    PG_AUTO_FREE pg_buffer out = {0};
    if (settings.json) {
        struct pg_json json = {.out = &out};
        pg_json_begin_object(&json, NULL);
        put_comparison_json(&json, &comparison, &settings, &warnings);
        pg_json_end_object(&json);
    } else {
        put_comparison(&out, &comparison, &settings, (const char *const[]){"before", "after"});
    }
    PG_TRY(pg_output_write("-", pg_buffer_str(&out)));
    *status = judge_gain(&comparison, &settings);
    return NULL;
}

const struct command compare_command = {"compare", help, run};
