/* Processors write their records out of time order. So a first pass applies every event, in time order, and the
 * samples of the second look up the mappings of their own time. No sample has to wait in memory. */
#include "perf/data/reader.h"

#include <dirent.h>
#include <errno.h>

#include "base/count.h"
#include "base/sort.h"
#include "perf/data/decode.h"
#include "perf/data/header.h"
#include "perf/data/spool.h"
#include "perf/data/stream.h"
#include "perf/pipeline.h"

enum { MISC_FILTERED_BY_BPF = 1 << 15 };

struct data {
    const char *path, *name;
    struct pg_input *input, *spooled;
    struct pg_spaces *spaces;
    struct pg_recording_stats *stats;
    struct pg_catalog catalog;
    struct pg_data_header header;

    PG_VEC(char *) parts; /* the other files of a directory */
    size_t next_part;
    struct pg_input *part;
    struct pg_data_stream records;
    uint64_t size, finished; /* of all files, and of those before the current one */

    pg_process_events events;
    struct pg_names paths;
    _Atomic uint64_t lost_records, lost_samples;
};

static struct pg_error *add_part(struct data *data, struct pg_str folder, const char *name)
{
    struct pg_str suffix = pg_str_of(name);
    uint64_t number;
    if (!pg_str_eat(&suffix, "data.") || !pg_str_to_decimal(suffix, &number))
        return NULL;
    pg_vec_reserve(&data->parts, data->parts.count + 1);
    pg_vec_push(&data->parts, pg_format("%.*s%s", PG_STR_ARGS(folder), name));
    struct pg_input *input;
    PG_TRY(pg_input_open(pg_vec_last(&data->parts), &input));
    data->size += pg_input_size(input);
    pg_input_close(input);
    return NULL;
}

static struct pg_error *find_parts(struct data *data)
{
    struct pg_str path = pg_str_of(data->path), folder = pg_str_until(path, pg_str_base_name(path).data);
    PG_AUTO_FREE char *listed = pg_format("%.*s.", PG_STR_ARGS(folder));
    PG_AUTO_FREE struct dirent **entries = NULL;
    int count = data->spooled ? 0 : scandir(listed, &entries, NULL, versionsort);
    struct pg_error *error = count < 0 ? pg_error_system(errno, "list", listed) : NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = add_part(data, folder, entries[i]->d_name);
        free(entries[i]);
    }
    if (!error && !data->parts.count)
        return pg_error_new(PG_ERROR_BAD_INPUT,
                            "%s: its samples are in the files data.0, data.1 and so on, which are missing\n"
                            "pass the whole folder that perf record --threads wrote",
                            data->name);
    return error;
}

static void start_pass(struct data *data)
{
    pg_data_stream_deinit(&data->records);
    data->records = (struct pg_data_stream){
        .input = data->input,
        .name = data->name,
        .position = data->header.start,
        .end = data->header.end,
        .unfinished = data->header.unfinished,
    };
    data->next_part = 0;
    data->finished = 0;
}

/* Fills `out`, which stays empty at the end of the last file. */
static struct pg_error *next_records(struct data *data, pg_buffer *out)
{
    struct pg_data_stream *records = &data->records;
    for (;;) {
        PG_TRY(pg_data_stream_next(records, pg_chunk_size(data->spaces->options), out));
        data->header.cut |= records->cut;
        if (out->count || data->next_part == data->parts.count)
            return NULL;
        data->finished += pg_input_size(records->input);
        pg_data_stream_deinit(records);
        pg_input_close(data->part);
        data->part = NULL;
        PG_TRY(pg_input_open(data->parts.items[data->next_part++], &data->part));
        *records = (struct pg_data_stream){.input = data->part,
                                           .name = pg_input_name(data->part),
                                           .end = pg_input_size(data->part),
                                           .unfinished = data->header.unfinished};
    }
}

static struct pg_error *survey_record(struct data *data, const struct pg_data_record *record)
{
    if (!pg_catalog_add_record(&data->catalog, record))
        return pg_data_too_many_events(data->name);
    size_t before = data->events.count;
    if (!pg_data_event(&data->catalog, record, &data->events))
        return pg_data_damaged(data->records.name, "a record", data->records.position);
    if (data->events.count > before && pg_vec_last(&data->events).path.size) {
        struct pg_str *path = &pg_vec_last(&data->events).path;
        *path = pg_names_text(&data->paths, pg_names_intern(&data->paths, *path));
    }
    return NULL;
}

/* The first pass. */
static struct pg_error *survey(struct data *data)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    start_pass(data);
    do {
        bytes.count = 0;
        PG_TRY(next_records(data, &bytes));
        struct pg_str rest = pg_buffer_str(&bytes);
        for (struct pg_data_record record; pg_data_record_cut(&rest, &record);)
            if (record.type != PERF_RECORD_SAMPLE)
                PG_TRY(survey_record(data, &record));
    } while (bytes.count);
    return NULL;
}

static struct pg_error *apply_events(struct data *data)
{
    PG_AUTO_FREE pg_keyeds order = {0};
    for (size_t i = 0; i < data->events.count; i++)
        pg_vec_push(&order, (struct pg_keyed){data->events.items[i].time, i});
    pg_sort_keyed(order.items, order.count);
    PG_EACH (next, &order) {
        struct pg_process_event *event = &data->events.items[next->value];
        pg_catalog_fill_build_id(&data->catalog, event);
        PG_TRY(pg_spaces_apply(data->spaces, event, data->stats));
    }
    return NULL;
}

static struct pg_error *take(void *context, struct pg_chunk *chunk)
{
    struct data *data = context;
    PG_TRY(next_records(data, &chunk->bytes));
    chunk->last = !chunk->bytes.count;
    chunk->offset = data->records.position - PG_MIN(chunk->bytes.count, data->records.position);
    chunk->progress = chunk->last ? data->size : data->finished + data->records.position;
    return NULL;
}

static void count_lost(struct data *data, const struct pg_data_record *record)
{
    struct pg_cursor in = pg_cursor_at(record->body, record->type == PERF_RECORD_LOST ? sizeof(uint64_t) : 0);
    if (record->type == PERF_RECORD_LOST)
        data->lost_records += pg_cursor_u64(&in);
    else if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & MISC_FILTERED_BY_BPF))
        data->lost_samples += pg_cursor_u64(&in);
}

static bool parse_record(struct data *data, const struct pg_data_record *record, struct pg_chunk *chunk)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return pg_data_sample(&data->catalog, record, chunk);
    count_lost(data, record);
    size_t before = chunk->events.count;
    if (!data->spaces->timed && !pg_data_event(&data->catalog, record, &chunk->events))
        return false;
    if (chunk->events.count > before) {
        pg_vec_last(&chunk->events).samples_before = chunk->batch.samples.count;
        pg_catalog_fill_build_id(&data->catalog, &pg_vec_last(&chunk->events));
    }
    return true;
}

static struct pg_error *parse(void *context, struct pg_chunk *chunk)
{
    struct data *data = context;
    struct pg_str rest = pg_buffer_str(&chunk->bytes);
    for (struct pg_data_record record; pg_data_record_cut(&rest, &record);)
        if (!parse_record(data, &record, chunk))
            return pg_data_damaged(data->name, record.type == PERF_RECORD_SAMPLE ? "a sample" : "a record",
                                   chunk->offset + chunk->bytes.count - rest.size - record.stored_size);
    return NULL;
}

static struct pg_error *read_header(struct data *data)
{
    if (!pg_input_is_seekable(data->input)) {
        PG_TRY(pg_spool(data->input, &data->spooled));
        data->stats->cut |= pg_input_was_cut(data->input);
        data->input = data->spooled;
    }
    data->size = pg_input_size(data->input);
    PG_TRY(pg_data_header_read(data->input, data->name, &data->catalog, &data->header));
    return data->header.directory ? find_parts(data) : NULL;
}

static struct pg_error *read_data(void *context)
{
    struct data *data = context;
    PG_TRY(read_header(data));
    if (data->header.pipe)
        PG_TRY(survey(data));
    PG_TRY(pg_catalog_choose(&data->catalog, data->name, data->spaces->options->event));
    data->spaces->timed = pg_catalog_is_timed(&data->catalog);
    if (data->spaces->timed && !data->header.pipe)
        PG_TRY(survey(data));
    if (data->spaces->timed)
        PG_TRY(apply_events(data));

    start_pass(data);
    struct pg_chunk_source source = {data, data->name, data->size, take, parse, NULL};
    PG_TRY(pg_pipeline_run(&source, data->spaces, data->stats));
    /* Since Linux 6.0, perf repeats the lost records' total as lost samples. */
    uint64_t records = data->lost_records, samples = data->lost_samples;
    pg_count_add(&data->stats->lost, PG_MAX(records, samples));
    data->stats->cut |= data->header.cut;
    return NULL;
}

struct pg_error *pg_data_read(const char *path, struct pg_input *input, struct pg_spaces *spaces,
                              struct pg_recording_stats *stats)
{
    struct data data = {.path = path, .name = pg_input_name(input), .input = input, .spaces = spaces, .stats = stats};
    struct pg_error *error = pg_guard(read_data, &data);
    PG_EACH (part, &data.parts)
        free(*part);
    free((void *)data.parts.items);
    free(data.events.items);
    pg_names_deinit(&data.paths);
    pg_data_stream_deinit(&data.records);
    pg_catalog_deinit(&data.catalog);
    pg_input_close(data.part);
    pg_input_close(data.spooled);
    return error;
}
