#include "perf/trace/streams.h"

/* perf pads each copy to a multiple of the first. A gap below the second may be the CPU's own alignment. */
enum { COPY_ALIGNMENT = 8, SMALLEST_GAP = 2048 };

enum { SMALLEST_RING = 8 << 10, COMPARED_SIZE = 64 << 10 };

/* The latest copy of a stream. */
struct latest_copy {
    const struct pg_data_trace *copy;
    size_t last_piece;
};

/* With perf record -S, a buffer is a ring. Once it has wrapped, each copy is the whole ring, oldest bytes first, and
 * the copy's place is that of those bytes in the ring. */
static bool may_be_whole_ring(const struct pg_data_trace *copy)
{
    return copy->size >= SMALLEST_RING && !(copy->size & (copy->size - 1)) && copy->place_in_stream < copy->size;
}

/* Whether the first `size` bytes of `next` are the last ones of its stream so far, which ends with `latest`. */
static struct pg_error *check_repeat(const struct pg_data_input *file, const struct pg_data_trace *latest,
                                     const struct pg_data_trace *next, uint64_t size, bool *ret)
{
    uint64_t end = PG_MIN(size - (COPY_ALIGNMENT - 1), next->size);
    uint64_t start = PG_MAX(size - PG_MIN(size, latest->size), end - PG_MIN(end, COMPARED_SIZE));
    *ret = false;
    if (start >= end)
        return NULL;
    PG_AUTO_FREE pg_buffer old_room = {0};
    PG_AUTO_FREE pg_buffer new_room = {0};
    struct pg_str old, new;
    PG_TRY(pg_stored_file_read(&file->stored, latest->offset + latest->size - (size - start), end - start, &old_room,
                               &old));
    PG_TRY(pg_stored_file_read(&file->stored, next->offset + start, end - start, &new_room, &new));
    *ret = pg_str_equal(old, new);
    return NULL;
}

/* Only the place of the next copy in the stream tells how much padding a copy has, and whether bytes are missing or may
 * come again. Places in a ring repeat with each lap, so the bytes decide the last. Sets *ret to how many come again. */
static struct pg_error *join_to_next(struct pg_traces *traces, struct latest_copy latest,
                                     const struct pg_data_trace *next, uint64_t *ret)
{
    struct pg_trace_piece *piece = &traces->pieces.items[latest.last_piece];
    uint64_t beyond = latest.copy->place_in_stream + latest.copy->size - next->place_in_stream;
    bool is_ring = may_be_whole_ring(next), repeats = false;
    piece->is_end = (int64_t)beyond < 0;
    piece->missing = piece->is_end && !is_ring && -beyond >= SMALLEST_GAP ? -beyond : 0;
    if (piece->is_end || (!next->place_in_stream && !is_ring))
        return NULL;
    if (beyond < COPY_ALIGNMENT) {
        piece->extent.end -= PG_MIN(beyond, piece->extent.end - piece->extent.start);
        return NULL;
    }
    if (is_ring && beyond > next->size)
        beyond -= next->size;
    if (beyond >= COPY_ALIGNMENT)
        PG_TRY(check_repeat(piece->file, latest.copy, next, beyond, &repeats));
    piece->is_end = !repeats && next->place_in_stream;
    *ret = repeats ? beyond : 0;
    return NULL;
}

static struct pg_error *plan_file(struct pg_traces *traces, const struct pg_data_input *file, size_t piece_size,
                                  uint64_t *progress)
{
    PG_CLEANUP(pg_table_deinit) struct pg_table by_buffer = {0};
    PG_AUTO_FREE PG_VEC(struct latest_copy) latest = {0};
    size_t first_stream = traces->streams.count;
    PG_EACH (copy, &file->traces) {
        uint32_t index;
        uint64_t repeated = 0;
        if (pg_table_find_index(&by_buffer, copy->buffer, 0, &index)) {
            PG_TRY(join_to_next(traces, latest.items[index], copy, &repeated));
        } else {
            index = (uint32_t)latest.count;
            pg_vec_extend(&latest, latest.count + 1);
            pg_vec_extend(&traces->streams, traces->streams.count + 1);
            pg_table_put_index(&by_buffer, copy->buffer, 0, index);
        }
        if (repeated >= copy->size) {
            traces->pieces.items[latest.items[index].last_piece].is_end = true; /* until a later copy continues it */
            continue;
        }
        uint32_t stream = (uint32_t)first_stream + index;
        for (uint64_t start = copy->offset + repeated, end = copy->offset + copy->size, stop; start < end;
             start = stop) {
            /* The last piece must hold all the padding. */
            stop = end - start < piece_size + COPY_ALIGNMENT ? end : start + piece_size;
            *progress += stop - start;
            struct pg_trace_piece piece = {
                .file = file,
                .extent = {start, stop},
                .stream = stream,
                .thread = copy->thread,
                .cpu = copy->cpu,
                .turn = traces->streams.items[stream].piece_count++,
                .progress = *progress,
                .is_end = stop == end,
            };
            pg_vec_push(&traces->pieces, piece);
        }
        latest.items[index] = (struct latest_copy){copy, traces->pieces.count - 1};
    }
    return NULL;
}

struct pg_error *pg_traces_plan(struct pg_traces *traces, const struct pg_data_files *files, size_t piece_size,
                                uint64_t progress)
{
    pg_trace_owners_finish(&traces->owners);
    PG_EACH (file, &files->all)
        PG_TRY(plan_file(traces, file, piece_size, &progress));
    PG_EACH (piece, &traces->pieces)
        piece->progress = piece == &pg_vec_last(&traces->pieces) ? files->size : PG_MIN(piece->progress, files->size);
    return NULL;
}

struct pg_error *pg_traces_read(const struct pg_traces *traces, size_t piece, struct pg_chunk *chunk)
{
    const struct pg_trace_piece *own = &traces->pieces.items[piece];
    struct pg_trace_stream *stream = &traces->streams.items[own->stream];
    chunk->name = own->file->name;
    chunk->file = &own->file->stored;
    chunk->offset = own->extent.start;
    chunk->end = own->extent.end;
    chunk->progress = own->progress;
    PG_TRY(pg_stored_file_read(chunk->file, chunk->offset, chunk->end - chunk->offset, &chunk->buffer, &chunk->bytes));

    struct pg_trace_contents *contents = &stream->contents;
    contents->branches.count = contents->others = contents->broken = 0;
    pg_trace_decode(&stream->decoder, chunk->bytes, own->is_end, contents);
    pg_trace_skip(&stream->decoder, own->missing, contents);
    chunk->stats.without_branches = contents->others;
    chunk->stats.broken_records = contents->broken;
    chunk->is_parsed = chunk->batch.single_branches = true;
    PG_EACH (found, &contents->branches) {
        size_t first_branch = chunk->batch.branches.count;
        uint64_t time = pg_trace_time(&traces->owners, found->ticks);
        int32_t process = pg_trace_process(&traces->owners, found->thread, own->thread, own->cpu, time);
        pg_batch_add_branch(&chunk->batch, found->branch, found->prediction);
        if (found->previous_target)
            pg_batch_add_branch(&chunk->batch, (struct pg_branch){0, found->previous_target}, PG_PREDICTION_UNKNOWN);
        struct pg_sample *sample = pg_chunk_add_sample(chunk, 0, first_branch, process, (struct pg_str){0});
        sample->time = time;
        sample->period = traces->period;
        sample->address = found->branch.from;
    }
    return NULL;
}

void pg_traces_deinit(struct pg_traces *traces)
{
    PG_EACH (stream, &traces->streams) {
        pg_trace_decoder_deinit(&stream->decoder);
        free(stream->contents.branches.items);
    }
    free(traces->streams.items);
    free(traces->pieces.items);
    pg_trace_owners_deinit(&traces->owners);
}
