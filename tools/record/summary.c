#include "summary.h"

#include <inttypes.h>

#include "../messages.h"

enum { FEW_SAMPLES = 1000 };

void say_opening(const struct pg_recorder *recorder)
{
    const char *reason = pg_recorder_fallback_reason(recorder);
    if (reason)
        say("sampling in software: %.*s", (int)strcspn(reason, "\n"), reason);
}

void say_summary(const struct pg_record_stats *stats, const char *output)
{
    PG_AUTO_FREE char *slowdown =
        stats->program_seconds >= 0.05
            ? pg_format(" and slowed the program by about %.0f%%", 100 * stats->held_seconds / stats->program_seconds)
            : NULL;
    say("wrote %" PRIu64 " samples to %s; recording took %.2f s of CPU%s", stats->samples, output,
        stats->recorder_seconds, slowdown ? slowdown : "");
    if (stats->lost)
        say_warning("the kernel dropped %" PRIu64 " records\nlower -F", stats->lost);
    say_warnings(&stats->warnings);
    if (stats->refusals > stats->samples / 100) /* a thread that is just ending refuses too */
        say_warning("%" PRIu64 " samples were missed because a thread could not be traced\n"
                    "it had another tracer, changed its user, or is not dumpable (PR_SET_DUMPABLE)",
                    stats->refusals);
    if (stats->samples < FEW_SAMPLES)
        say_warning("a good profile needs %d samples or more\nrecord a longer run, or raise -F", FEW_SAMPLES);
}
