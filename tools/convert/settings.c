#include "settings.h"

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
    return NULL;
}

void settings_deinit(struct settings *settings)
{
    free((void *)settings->binaries.items);
    free((void *)settings->distinct_binaries.items);
    free((void *)settings->recordings.items);
    free((void *)settings->counter_files.items);
    free((void *)settings->accesses.items);
    free((void *)settings->listed_functions.items);
    free((void *)settings->pid_texts.items);
    free(settings->pids.items);
}
