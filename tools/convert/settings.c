#include "settings.h"

#include <time.h>

#include "convert/default_threads.h"

struct settings settings_defaults(void)
{
    return (struct settings){.request = pg_request_defaults()};
}

bool settings_any_given(const struct settings *settings)
{
    const struct pg_generate_options *generate = &settings->request.generate;
    return settings->any_given || settings->request.judge_by_density || generate->hot_count_given ||
           generate->cold_count_given || generate->merge_cold_given;
}

static struct pg_error *read_pids(struct settings *settings)
{
    PG_EACH (text, &settings->pid_texts) {
        for (struct pg_str list = pg_str_of(*text); list.size;) {
            uint64_t pid;
            if (!pg_str_to_decimal(pg_str_cut(&list, ","), &pid))
                return pg_error_new(PG_ERROR_USAGE, "--pid needs process ids, not \"%s\"", *text);
            pg_vec_push(&settings->pids, pid);
        }
    }
    settings->request.pids = settings->pids.items;
    settings->request.pid_count = settings->pids.count;
    return NULL;
}

static struct pg_paths paths_of(const pg_words *list)
{
    return (struct pg_paths){list->items, list->count};
}

/* A date or a time of UTC, or an age. */
static struct pg_error *read_since(const char *text, uint64_t *ret)
{
    static const char *const formats[] = {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M",
                                          "%Y-%m-%d %H:%M",    "%Y-%m-%d",          "@%s"};
    for (size_t i = 0; i < PG_LENGTH(formats); i++) {
        struct tm parts = {0};
        const char *rest = strptime(text, formats[i], &parts);
        if (rest && (!*rest || strcmp(rest, "Z") == 0)) {
            long zone = parts.tm_gmtoff; /* which only %s sets */
            int day = parts.tm_mday;
            time_t time = timegm(&parts) - zone;
            if (parts.tm_mday != day)
                return pg_error_new(PG_ERROR_USAGE, "--since names a day that does not exist: \"%s\"", text);
            *ret = (uint64_t)PG_MAX(time, 0);
            return NULL;
        }
    }

    /* A larger number of days is probably meant as a date or as seconds. */
    enum { MOST_DAYS = 10000 };
    static const char units[] = "dhms";
    static const double seconds[] = {PG_DAY, 3600, 60, 1};
    char *rest;
    double age = strtod(text, &rest);
    const char *unit = *rest ? strchr(units, *rest) : units;
    if (rest == text || !unit || (*rest && rest[1]) || !(age >= 0) ||
        age * seconds[unit - units] > (double)MOST_DAYS * seconds[0])
        return pg_error_new(PG_ERROR_USAGE,
                            "--since needs a number of days, an age such as 12h, or a time of UTC such as 2027-01-31 "
                            "or 2027-01-31T18:00, not \"%s\"",
                            text);
    double since = (double)time(NULL) - age * seconds[unit - units];
    *ret = (uint64_t)PG_MAX(since, 0);
    return NULL;
}

static struct pg_error *read_store_part(const char *text, struct pg_store_query *query)
{
    struct pg_str rest = pg_str_of(text);
    if (!pg_str_to_decimal(pg_str_cut(&rest, "/"), &query->part) || !pg_str_to_decimal(rest, &query->part_count) ||
        --query->part >= query->part_count)
        return pg_error_new(PG_ERROR_USAGE, "--store-part needs K/N, where K is from 1 to N, not \"%s\"", text);
    return NULL;
}

/* Recordings count as of mixed builds if they come with a store, or if a directory of them is named. */
static struct pg_error *complete_stores(struct settings *settings)
{
    struct pg_request *request = &settings->request;
    bool is_mixed = settings->stores.count;
    PG_EACH (path, &settings->recordings)
        is_mixed = is_mixed || pg_is_directory_of_inputs(*path);
    if (!is_mixed && (settings->since || settings->has_half_life || settings->store_part))
        return pg_error_new(PG_ERROR_USAGE, "%s needs a store or a directory of recordings\nname one with --store",
                            settings->since        ? "--since"
                            : settings->store_part ? "--store-part"
                                                   : "--half-life");
    if (!is_mixed)
        return NULL;
    request->stores = paths_of(&settings->stores);
    request->mixed_recordings = request->recordings;
    request->recordings = (struct pg_paths){0};
    request->choose_format =
        !settings->format && !request->write.md5 && !request->write.compress && !request->generate.symbol_list;
    if (settings->since)
        PG_TRY(read_since(settings->since, &request->query.since));
    if (settings->store_part && !request->output)
        return pg_error_new(PG_ERROR_USAGE, "--store-part needs --output");
    return settings->store_part ? read_store_part(settings->store_part, &request->query) : NULL;
}

struct pg_error *settings_complete(struct settings *settings)
{
    struct pg_request *request = &settings->request;
    if (settings->format)
        PG_TRY(pg_format_parse(settings->format, &request->write.format));
    PG_TRY(thread_count(settings->threads, &request->threads));
    PG_TRY(read_pids(settings));

    /* A binary that is named twice is still one, so --output suits it. */
    pg_list_distinct_files(paths_of(&settings->binaries), &settings->distinct_binaries);
    request->binaries = (struct pg_paths){settings->distinct_binaries.items, settings->distinct_binaries.count};
    request->recordings = paths_of(&settings->recordings);
    request->counter_files = paths_of(&settings->counter_files);
    request->accesses = paths_of(&settings->accesses);
    request->caller_output = settings->stats;
    settings->listing.functions = settings->listed_functions.items;
    settings->listing.function_count = settings->listed_functions.count;
    PG_TRY(complete_stores(settings));
    if (!settings->threads)
        request->threads = pg_default_threads(request);
    return NULL;
}

void settings_deinit(struct settings *settings)
{
    free((void *)settings->binaries.items);
    free((void *)settings->distinct_binaries.items);
    free((void *)settings->recordings.items);
    free((void *)settings->stores.items);
    free((void *)settings->counter_files.items);
    free((void *)settings->accesses.items);
    free((void *)settings->listed_functions.items);
    free((void *)settings->pid_texts.items);
    free(settings->pids.items);
}
