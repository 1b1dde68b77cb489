#include "summary.h"

#include <inttypes.h>

#include "../messages.h"
#include "record/result.h"

void say_opening(const struct pg_recorder *recorder, const struct pg_record_options *options)
{
    const char *method = pg_recorder_software_method(recorder), *reason = pg_recorder_fallback_reason(recorder);
    if (reason)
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

void say_summary(const struct pg_record_stats *stats, const struct pg_record_options *options, bool judge_count)
{
    say_figures(stats, options->output);
    struct pg_record_judgement judgement = {options->pid_count, judge_count, "raise -F"};
    PG_CLEANUP(pg_warnings_deinit) pg_warnings warnings = {0};
    pg_record_result_judge(stats, &judgement, &warnings);
    say_warnings(&warnings);
}
