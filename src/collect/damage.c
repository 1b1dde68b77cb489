#include "collect/damage.h"

#include <inttypes.h>

#define ADVISED_SPE "perf record -e arm_spe/branch_filter=1,jitter=1,event_filter=2/u"

static void warn_of_unfair_trace(const struct pg_recording_stats *stats, const char *name, pg_warnings *warnings)
{
    if (stats->trace_lacks_jitter)
        pg_warn(warnings,
                "%s was sampled without jitter, so a short loop may have all of its records at one branch, or none\n"
                "record with " ADVISED_SPE,
                name);
    if (stats->trace_is_filtered)
        pg_warn(warnings,
                "%s was recorded with a filter for events or latency, so its branches are no fair sample of those that "
                "ran\nrecord with " ADVISED_SPE,
                name);
    if (stats->trace_collisions)
        pg_warn(warnings,
                "samples collided in %" PRIu64 " parts of the trace in %s, so code after slow instructions has too few "
                "records\nrecord with a longer period (-c)",
                stats->trace_collisions, name);
}

void pg_warn_of_damage(const struct pg_recording_stats *stats, const char *name, pg_warnings *warnings)
{
    if (stats->cut)
        pg_warn(warnings,
                "%s is cut off at its end\nthe profile holds its whole samples; check that perf finished and that the "
                "disk was not full",
                name);
    if (stats->lost)
        pg_warn(warnings,
                "perf lost %" PRIu64 " records while it wrote %s\nrecord with a larger buffer (-m) or a longer period",
                stats->lost, name);
    if (stats->malformed)
        pg_warn(warnings,
                "%s: %" PRIu64 " lines are damaged, the first being line %" PRIu64
                "\neach was read up to the damage; keep perf's own messages out of the file",
                name, stats->malformed, stats->first_malformed);
    if (stats->broken_records)
        pg_warn(warnings,
                "%s: %" PRIu64 " records of its trace are broken\nthe profile holds all the others; if there are many, "
                "copy the file again or record again",
                name, stats->broken_records);
    if (stats->trace_overflows)
        pg_warn(warnings,
                "the buffer of the trace in %s was full %" PRIu64 " times, and records were lost\n"
                "record with a larger buffer (-m ,SIZE) or a longer period",
                name, stats->trace_overflows);
    warn_of_unfair_trace(stats, name, warnings);
    if (stats->ambiguous && stats->has_trace)
        pg_warn(warnings,
                "%" PRIu64 " samples in %s name no known process, and the mappings of several processes overlap\n"
                "record with --per-thread, or with timestamps and --switch-events",
                stats->ambiguous, name);
    else if (stats->ambiguous)
        pg_warn_hinted(warnings, PG_HINT_PERF_DATA,
                       "%" PRIu64 " samples in %s name no known process, and the mappings of several processes "
                       "overlap\nprint it with perf script -F pid,ip,brstack, or pass perf.data itself",
                       stats->ambiguous, name);
}
