#include "convert/stored_input.h"

#include <time.h>

#include "base/phases.h"
#include "store/tree.h"

/* A store has too many files to note each as an input, so they are known by their names. */
static struct pg_error *check_output(const char *path)
{
    PG_AUTO_FREE char *real = path ? pg_real_path(path) : NULL;
    const char *name = real ? strrchr(real, '/') + 1 : "";
    uint64_t end;
    if (pg_store_file_name_parse(name, &end) || strcmp(name, PG_STORE_CODE_NAME) == 0)
        return pg_error_new(PG_ERROR_USAGE,
                            "%s would be overwritten, but it is a file of a store\nchoose another name for the output",
                            path);
    return NULL;
}

static size_t count_sources(const struct pg_store_catalog *catalog)
{
    return catalog->series_directories + catalog->recordings.count + catalog->partial_sums.count;
}

static struct pg_error *list_stores(struct pg_store_catalog *catalog, struct pg_paths paths, bool has_any_recording,
                                    pg_warnings *warnings)
{
    PG_EACH (path, &paths) {
        size_t before = count_sources(catalog);
        PG_TRY(pg_store_catalog_add(catalog, *path, has_any_recording));
        if (count_sources(catalog) == before && paths.count > 1)
            pg_warn(warnings, "%s adds no samples, since it has none or was named before\nleave it out", *path);
    }
    return NULL;
}

struct pg_error *pg_stored_input_read(struct pg_stored_input *input, const struct pg_request *request,
                                      pg_warnings *warnings)
{
    const char *outputs[] = {request->output, request->symbol_order, request->caller_output};
    for (size_t i = 0; i < PG_LENGTH(outputs); i++)
        PG_TRY(check_output(outputs[i]));
    pg_phase("list_stores");
    input->catalog.horizon = (uint64_t)time(NULL) + PG_DAY;
    PG_TRY(list_stores(&input->catalog, request->stores, false, warnings));
    PG_TRY(list_stores(&input->catalog, request->mixed_recordings, true, warnings));
    pg_phase("read_stores");
    struct pg_recording_options options = pg_request_collection_options(request).recording;
    PG_TRY(pg_store_read(&input->catalog, &request->query, &options, &input->sums, warnings));
    if (input->sums.count || request->query.part_count)
        return NULL;
    bool is_empty = !input->catalog.builds.count && !input->catalog.recordings.count;
    return pg_error_new(PG_ERROR_BAD_INPUT, "%s holds no samples%s", pg_request_store_name(request),
                        request->query.since && !is_empty
                            ? " that are so recent\nname an earlier time"
                            : "\nname a directory that profgen watch has written to, or one with recordings");
}

void pg_stored_input_deinit(struct pg_stored_input *input)
{
    pg_store_catalog_deinit(&input->catalog);
    pg_build_sums_deinit(&input->sums);
    PG_EACH (account, &input->accounts) {
        free(account->cause);
        free(account->binary);
    }
    free(input->accounts.items);
}
