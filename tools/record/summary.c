#include "summary.h"

#include <inttypes.h>

#include "../messages.h"

enum { FEW_SAMPLES = 1000 };

/* The kernel counts CPU time in steps of several milliseconds. */
static const double least_measurable_seconds = 0.05;

void say_opening(const struct pg_recorder *recorder, const struct pg_record_options *options)
{
    const char *method = pg_recorder_software_method(recorder), *reason = pg_recorder_fallback_reason(recorder);
    if (reason && !strstr(reason, "perf_event_open is not permitted")) /* the method then says so, with the remedy */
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
    bool is_measurable = stats->program_seconds >= least_measurable_seconds;
    PG_AUTO_FREE char *slowdown = is_measurable ? pg_format(" and slowed the program by about %.0f%%",
                                                            100 * stats->lost_seconds / stats->program_seconds)
                                                : NULL;
    say("wrote %" PRIu64 " sample%s to %s; recording took %.2f s of CPU%s", stats->samples,
        stats->samples == 1 ? "" : "s", output, stats->recorder_seconds, slowdown ? slowdown : "");
    if (is_measurable && stats->user_seconds > 0)
        say("the program used %.2f s of user time, so that is %.0f samples a second", stats->user_seconds,
            (double)stats->samples / stats->user_seconds);
}

/* The sampler's own warnings name the cause if samples were missed. Otherwise there was too little to sample. */
static void warn_of_few_samples(const struct pg_record_stats *stats)
{
    const char *advice = "record a longer run, or raise -F";
    if (stats->warnings.count)
        advice = "see above for why there are so few";
    else if (stats->user_seconds < stats->program_seconds / 4 && stats->program_seconds >= 0.5)
        advice = "the program spent most of its CPU time in the kernel, which is not sampled; record a longer run";
    else if (stats->program_seconds > 0 && stats->user_seconds < 1)
        advice = "the program ran its own code for less than a second; record a longer or busier run, or raise -F";
    say_warning("a good profile needs %d samples or more\n%s", FEW_SAMPLES, advice);
}

static bool were_idle(const struct pg_record_stats *stats, const struct pg_record_options *options)
{
    return options->pid_count && stats->has_program_time && stats->program_seconds < least_measurable_seconds &&
           stats->samples < FEW_SAMPLES && !stats->warnings.count;
}

void say_summary(const struct pg_record_stats *stats, const struct pg_record_options *options, bool judge_count)
{
    say_figures(stats, options->output);
    if (stats->lost)
        say_warning("the kernel dropped %" PRIu64 " records\nlower -F", stats->lost);
    say_warnings(&stats->warnings);
    if (were_idle(stats, options))
        say_warning("the recorded processes used almost no CPU time\n"
                    "check that -p names the ones that do the work, and record them under load");
    else if (!stats->samples || (judge_count && stats->samples < FEW_SAMPLES))
        warn_of_few_samples(stats);
}
