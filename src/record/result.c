#include "record/result.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "os/input.h"

enum { FEW_SAMPLES = 1000 };

/* The sampler's own warnings name the cause if samples were missed. Otherwise there was too little to sample. */
static void warn_of_few_samples(const struct pg_record_stats *stats, const char *remedy, pg_warnings *warnings)
{
    const char *advice = "record a longer run, or ";
    if (stats->warnings.count) {
        advice = "see above for why there are so few";
        remedy = "";
    } else if (stats->user_seconds < stats->program_seconds / 4 && stats->program_seconds >= 0.5) {
        advice = "the program spent most of its CPU time in the kernel, which is not sampled; record a longer run";
        remedy = "";
    } else if (stats->program_seconds > 0 && stats->user_seconds < 1) {
        advice = "the program ran its own code for less than a second; record a longer or busier run, or ";
    }
    pg_warn(warnings, "a good profile needs %d samples or more\n%s%s", FEW_SAMPLES, advice, remedy);
}

void pg_record_result_judge(const struct pg_record_stats *stats, bool is_attached, bool wants_enough,
                            const char *remedy, pg_warnings *warnings)
{
    if (stats->lost)
        pg_warn_hinted(warnings, PG_HINT_LOWER_FREQUENCY, "the kernel dropped %" PRIu64 " records", stats->lost);
    PG_EACH (warning, &stats->warnings)
        pg_warnings_add(warnings, pg_error_copy(*warning));
    bool are_few = stats->samples < FEW_SAMPLES;
    bool was_idle = stats->has_program_time && stats->program_seconds < PG_LEAST_MEASURABLE_SECONDS;
    if (is_attached && was_idle && are_few && !stats->warnings.count)
        pg_warn(warnings, "the recorded processes used almost no CPU time\n"
                          "check that -p names the ones that do the work, and record them under load");
    else if (!stats->samples || (wants_enough && are_few))
        warn_of_few_samples(stats, remedy, warnings);
}

struct pg_error *pg_record_result_save(const char *path, const struct pg_record_stats *stats)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return pg_error_system(errno, "write", path);
    fwrite(stats, sizeof *stats, 1, file);
    PG_EACH (warning, &stats->warnings)
        fprintf(file, "%c%s%c", pg_error_hint(*warning), pg_error_message(*warning), '\0');
    return fclose(file) == 0 ? NULL : pg_error_system(errno, "write", path);
}

struct pg_error *pg_record_result_load(const char *path, struct pg_record_stats *ret)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    PG_TRY(pg_input_load(path, &bytes));
    if (bytes.count < sizeof *ret)
        return pg_error_new(PG_ERROR_SYSTEM, "the recorder ended without a result");
    memcpy(ret, bytes.items, sizeof *ret);
    ret->warnings = (pg_warnings){0};
    for (size_t at = sizeof *ret; at + 1 < bytes.count;) {
        uint8_t hint = (uint8_t)bytes.items[at++];
        size_t size = strnlen(bytes.items + at, bytes.count - at);
        pg_warn_hinted(&ret->warnings, hint < PG_HINT_COUNT ? (enum pg_hint)hint : PG_HINT_NONE, "%.*s", (int)size,
                       bytes.items + at);
        at += size + 1;
    }
    return NULL;
}

void pg_record_result_deinit(struct pg_record_stats *stats)
{
    pg_warnings_deinit(&stats->warnings);
}
