#include "refreshing.h"

#include "os/overwrite.h"

static struct pg_error *refresh_input(void *context, size_t index, struct pg_profile *profile)
{
    struct merge_refreshing *refreshing = context;
    PG_CLEANUP(pg_refresh_report_deinit) struct pg_refresh_report report = {0};
    PG_TRY(pg_refresh(profile, &refreshing->target, refreshing->threads, &report));
    if (index < refreshing->reviewed)
        return NULL;
    if (!refreshing->reviewed++)
        PG_EACH (warning, &report.warnings)
            pg_warnings_add(refreshing->warnings, pg_error_copy(*warning));

    const char *path = refreshing->inputs->files.items[index].path;
    double kept = report.weight ? (double)report.kept / (double)report.weight : 1;
    if (kept < PG_LEAST_KEPT_IN_PLACE && pg_overwrite_would_change(refreshing->inputs->output, path))
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "only %.1f%% of %s fits the build, so it was not replaced\n"
                            "name each binary that the profile covers, or write to another file",
                            100 * kept, path);
    if (kept < PG_LEAST_KEPT_IN_PLACE)
        pg_warn(refreshing->warnings,
                "only %.1f%% of %s fits the build, and the rest was left out\n"
                "name each binary that the profile covers; profgen refresh lists what is lost",
                100 * kept, path);
    return NULL;
}

struct pg_error *merge_refreshing_start(struct merge_refreshing *refreshing, struct merge_inputs *inputs,
                                        unsigned threads, pg_warnings *warnings)
{
    const struct pg_binary_options *debug = &refreshing->debug;
    if (!refreshing->binaries.count && (debug->debug_binary || debug->debug_root || debug->dwp))
        return pg_error_new(PG_ERROR_USAGE, "debug information is of use only with --binary=FILE");
    if (!refreshing->binaries.count)
        return NULL;
    refreshing->change = (struct pg_input_change){refresh_input, refreshing};
    refreshing->inputs = inputs;
    refreshing->threads = threads;
    refreshing->warnings = warnings;
    PG_EACH (input, &inputs->files)
        input->change = &refreshing->change;
    return pg_target_build_open(&refreshing->target, refreshing->binaries.items, refreshing->binaries.count, debug);
}

void merge_refreshing_deinit(struct merge_refreshing *refreshing)
{
    free((void *)refreshing->binaries.items);
    pg_target_build_deinit(&refreshing->target);
}
