/* CPUs write their records out of time order. So the process events are applied after a first pass, in time
 * order, and the samples of the second pass look up the mappings of their own time. No sample has to wait in memory. */
#include "perf/data/reader.h"

#include "base/count.h"
#include "base/sort.h"
#include "perf/data/appendix.h"
#include "perf/data/decode.h"
#include "perf/data/survey.h"
#include "perf/pipeline.h"
#include "perf/trace/streams.h"

/* The compressed files that are expanded side by side. Each needs a megabyte or more while it is. */
enum { STREAMS_AT_ONCE = 16 };

struct planned_chunk {
    struct pg_data_input *file;
    struct pg_data_extent extent;
    struct pg_turn turn; /* in the file's stream; zeroed for plain records */
    uint64_t progress;
};

struct data_reader {
    const char *path, *name;
    struct pg_input *input;
    struct pg_spaces *spaces;
    struct pg_recording_stats *stats;
    struct pg_catalog catalog;
    struct pg_data_files files;
    pg_process_events events; /* their paths lie in the files' notable records */
    PG_VEC(struct planned_chunk) plan;
    struct pg_data_input *unsurveyed; /* a file whose stream follows the planned chunks, or NULL */
    struct pg_traces traces;          /* or their pieces follow them */
    _Atomic uint64_t lost_records, lost_samples, trace_overflows, trace_collisions;
};

static struct pg_error *read_notable_records(struct data_reader *reader, const struct pg_data_input *file)
{
    struct pg_str rest = pg_buffer_str(&file->notable);
    uint64_t offset;
    for (struct pg_data_record record; pg_data_notable_cut(&rest, &record, &offset);) {
        if (!pg_catalog_add_record(&reader->catalog, &record))
            return pg_data_too_many_events(reader->name);
        if (!pg_data_event(&reader->catalog, &record, &reader->events))
            return pg_data_damaged(file->name, "a record", offset);
    }
    return NULL;
}

/* A recording that has both is read for its branch stacks. */
static bool is_read_for_its_trace(const struct data_reader *reader)
{
    return reader->spaces->options->use == PG_USE_BRANCHES && pg_trace_kind_is_known(reader->catalog.trace_kind) &&
           !pg_catalog_has_branches(&reader->catalog);
}

static struct pg_error *plan_traces(struct data_reader *reader)
{
    PG_EACH (file, &reader->files.all) {
        struct pg_str rest = pg_buffer_str(&file->notable);
        uint64_t offset;
        for (struct pg_data_record record; pg_data_notable_cut(&rest, &record, &offset);)
            pg_trace_owners_add(&reader->traces.owners, &reader->catalog, &record);
    }
    const struct pg_attr *event = pg_catalog_trace_event(&reader->catalog);
    reader->stats->trace_lacks_jitter = !pg_trace_has_jitter(event->config);
    reader->stats->trace_is_filtered = !pg_trace_filters_are_fair(event->config1, event->config2, event->config3);

    /* Old perf asks for a period of 1, and does not record the interval that the driver then chooses. */
    reader->traces.period = event->period > 1 ? event->period : 0;
    return pg_traces_plan(&reader->traces, &reader->files, pg_chunk_size(reader->spaces->options),
                          reader->plan.count ? pg_vec_last(&reader->plan).progress : 0);
}

static struct pg_error *apply_events_in_time_order(struct data_reader *reader)
{
    PG_AUTO_FREE pg_keyeds order = {0};
    for (size_t i = 0; i < reader->events.count; i++)
        pg_vec_push(&order, (struct pg_keyed){reader->events.items[i].time, i});
    pg_sort_keyed(order.items, order.count);
    PG_EACH (next, &order) {
        struct pg_process_event *event = &reader->events.items[next->value];
        pg_catalog_fill_build_id(&reader->catalog, event);
        PG_TRY(pg_spaces_apply(reader->spaces, event, reader->stats));
    }
    return NULL;
}

/* The file form describes its events in the header, so a wrong choice is refused before the long survey. The pipe form
 * describes them in records. */
static struct pg_error *first_pass(struct data_reader *reader)
{
    const struct pg_recording_options *options = reader->spaces->options;
    bool is_pipe = reader->files.header.pipe;
    if (!is_pipe)
        PG_TRY(pg_catalog_choose(&reader->catalog, reader->name, options));
    bool wants_traces = options->use == PG_USE_BRANCHES && !pg_catalog_has_branches(&reader->catalog);
    PG_EACH (file, &reader->files.all)
        file->wants_traces = wants_traces;
    PG_TRY(pg_data_survey_plain(&reader->files, options));

    /* Without times, the second pass finds the events itself. The last stream then need not be expanded twice. */
    struct pg_data_input *last = &pg_vec_last(&reader->files.all);
    if (!wants_traces && !pg_catalog_is_timed(&reader->catalog) && last->plain_end < last->end)
        reader->unsurveyed = last;
    PG_TRY(pg_data_survey_streams(&reader->files, reader->files.all.count - (reader->unsurveyed != NULL), options));
    PG_EACH (file, &reader->files.all)
        PG_TRY(read_notable_records(reader, file));
    if (is_pipe)
        PG_TRY(pg_catalog_choose(&reader->catalog, reader->name, options));
    reader->spaces->timed = pg_catalog_is_timed(&reader->catalog);
    return reader->spaces->timed ? apply_events_in_time_order(reader) : NULL;
}

static void plan_chunk(struct data_reader *reader, struct pg_data_input *file, struct pg_data_extent extent,
                       struct pg_turn turn)
{
    uint64_t before = reader->plan.count ? pg_vec_last(&reader->plan).progress : 0;
    pg_vec_push(&reader->plan, (struct planned_chunk){file, extent, turn, before + extent.end - extent.start});
}

/* The streams of these files take turns, so that neighbouring chunks can be expanded at once. */
static void plan_files(struct data_reader *reader, struct pg_data_input *files, size_t count)
{
    size_t longest_stream = 0;
    for (struct pg_data_input *file = files; file < files + count; file++) {
        PG_EACH (extent, &file->plain_chunks)
            plan_chunk(reader, file, *extent, (struct pg_turn){0});
        longest_stream = PG_MAX(longest_stream, file->stream_chunks.count);
    }
    for (size_t turn = 0; turn < longest_stream; turn++)
        for (struct pg_data_input *file = files; file < files + count; file++)
            if (turn < file->stream_chunks.count)
                plan_chunk(reader, file, file->stream_chunks.items[turn], (struct pg_turn){&file->sequence, turn});
}

/* Without times, a sample sees the events that are stored before it, so the files must follow one another. */
static struct pg_error *plan_second_pass(struct data_reader *reader)
{
    size_t count = reader->files.all.count, at_once = reader->spaces->timed ? STREAMS_AT_ONCE : 1;
    for (size_t first = 0; first < count; first += at_once)
        plan_files(reader, reader->files.all.items + first, PG_MIN(at_once, count - first));
    if (is_read_for_its_trace(reader))
        PG_TRY(plan_traces(reader));
    if (reader->plan.count && !reader->unsurveyed && !reader->traces.pieces.count)
        pg_vec_last(&reader->plan).progress = reader->files.size;
    return NULL;
}

static struct pg_turn turn_of(void *context, uint64_t number)
{
    const struct data_reader *reader = context;
    if (number < reader->plan.count)
        return reader->plan.items[number].turn;
    number -= reader->plan.count;
    return reader->unsurveyed ? (struct pg_turn){&reader->unsurveyed->sequence, number}
                              : pg_traces_turn(&reader->traces, number);
}

static struct pg_error *take_unplanned(const struct data_reader *reader, struct pg_chunk *chunk)
{
    struct pg_data_input *file = reader->unsurveyed;
    chunk->name = file->name;
    chunk->offset = file->stream.position;
    PG_TRY(pg_data_stream_next(&file->stream, pg_chunk_size(reader->spaces->options), &chunk->buffer));
    chunk->bytes = pg_buffer_str(&chunk->buffer);
    chunk->end = file->stream.position;
    chunk->progress = reader->files.size - (file->end - chunk->end);
    chunk->last = !chunk->bytes.size;
    file->cut |= file->stream.cut;
    return NULL;
}

static struct pg_error *take(void *context, uint64_t number, struct pg_chunk *chunk)
{
    const struct data_reader *reader = context;
    if (number >= reader->plan.count)
        return reader->unsurveyed ? take_unplanned(reader, chunk)
                                  : pg_traces_read(&reader->traces, number - reader->plan.count, chunk);
    const struct planned_chunk *planned = &reader->plan.items[number];
    struct pg_data_input *file = planned->file;
    chunk->name = file->name;
    chunk->offset = planned->extent.start;
    chunk->end = planned->extent.end;
    chunk->progress = planned->progress;
    if (!planned->turn.sequence) {
        chunk->file = &file->stored;
        return pg_stored_file_read(chunk->file, chunk->offset, chunk->end - chunk->offset, &chunk->buffer,
                                   &chunk->bytes);
    }
    PG_TRY(pg_data_stream_next(&file->stream, pg_chunk_size(reader->spaces->options), &chunk->buffer));
    chunk->bytes = pg_buffer_str(&chunk->buffer);
    if (planned->turn.number + 1 == file->stream_chunks.count)
        pg_data_stream_deinit(&file->stream);
    return NULL;
}

/* The flags of a PERF_RECORD_AUX follow an offset and a size. */
static void count_trace_losses(struct data_reader *reader, const struct pg_data_record *record)
{
    struct pg_cursor in = pg_cursor_at(record->body, 2 * sizeof(uint64_t));
    uint64_t flags = pg_cursor_u64(&in);
    reader->trace_overflows += !!(flags & PERF_AUX_FLAG_TRUNCATED);
    reader->trace_collisions += !!(flags & PERF_AUX_FLAG_COLLISION);
}

static void count_lost(struct data_reader *reader, const struct pg_data_record *record)
{
    if (record->type == PERF_RECORD_AUX && reader->traces.pieces.count)
        count_trace_losses(reader, record);
    else if (record->type == PERF_RECORD_LOST)
        reader->lost_records += pg_data_record_losses(record);
    else
        reader->lost_samples += pg_data_record_losses(record);
}

static bool parse_record(struct data_reader *reader, const struct pg_data_record *record, struct pg_chunk *chunk)
{
    if (record->type == PERF_RECORD_SAMPLE)
        return pg_data_sample(&reader->catalog, record, chunk);
    count_lost(reader, record);
    size_t before = chunk->events.count;
    if (!reader->spaces->timed && !pg_data_event(&reader->catalog, record, &chunk->events))
        return false;
    if (chunk->events.count > before) {
        pg_vec_last(&chunk->events).samples_before = chunk->batch.samples.count;
        pg_catalog_fill_build_id(&reader->catalog, &pg_vec_last(&chunk->events));
    }
    return true;
}

static struct pg_error *parse(void *context, struct pg_chunk *chunk)
{
    struct pg_str rest = chunk->bytes;
    for (struct pg_data_record record; pg_data_record_cut(&rest, &record);) {
        if (parse_record(context, &record, chunk))
            continue;
        uint64_t offset = chunk->bytes.size - rest.size - record.stored_size;
        return pg_data_damaged(chunk->name, record.type == PERF_RECORD_SAMPLE ? "a sample" : "a record",
                               PG_MIN(chunk->offset + offset, chunk->end));
    }
    return NULL;
}

static struct pg_error *read_both_passes(void *context)
{
    struct data_reader *reader = context;
    PG_TRY(pg_data_files_open(&reader->files, reader->path, reader->input, reader->spaces->options, &reader->catalog));
    const struct pg_data_input *first = reader->files.all.items;
    if (reader->spaces->options->appendix)
        PG_TRY(pg_data_appendix_read(first->stored.input, first->name, reader->spaces->options->appendix));
    PG_TRY(first_pass(reader));
    PG_TRY(plan_second_pass(reader));
    struct pg_chunk_source source = {
        .context = reader,
        .size = reader->files.size,
        .chunk_count = reader->unsurveyed ? UINT64_MAX : reader->plan.count + reader->traces.pieces.count,
        .turn_of = turn_of,
        .take = take,
        .parse = parse,
    };
    PG_TRY(pg_pipeline_run(&source, reader->spaces, reader->stats));

    /* Since Linux 6.0, perf repeats the lost records' total as lost samples. */
    uint64_t records = reader->lost_records, samples = reader->lost_samples;
    pg_count_add(&reader->stats->lost, PG_MAX(records, samples));
    reader->stats->has_trace |= is_read_for_its_trace(reader);
    reader->stats->trace_overflows += reader->trace_overflows;
    reader->stats->trace_collisions += reader->trace_collisions;
    pg_note_machine(reader->stats, reader->catalog.machine);
    PG_EACH (file, &reader->files.all)
        reader->stats->cut |= file->cut;
    return NULL;
}

struct pg_error *pg_data_read(const char *path, struct pg_input *input, struct pg_spaces *spaces,
                              struct pg_recording_stats *stats)
{
    struct data_reader reader = {
        .path = path, .name = pg_input_name(input), .input = input, .spaces = spaces, .stats = stats};
    struct pg_error *error = pg_guard(read_both_passes, &reader);

    /* A file that was cut short explains any other error. */
    PG_EACH (file, &reader.files.all)
        error = pg_error_first(pg_stored_file_check(&file->stored), error);
    pg_data_files_close(&reader.files);
    pg_catalog_deinit(&reader.catalog);
    free(reader.events.items);
    free(reader.plan.items);
    pg_traces_deinit(&reader.traces);
    return error;
}
