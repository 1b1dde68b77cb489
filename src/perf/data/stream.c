#include "perf/data/stream.h"

#include "perf/expansion.h"

enum { EXPANSION_STEP = 128 << 10 };

/* Whether bytes that start with no whole record could be the start of one. */
static bool may_go_on(struct pg_str bytes)
{
    struct pg_cursor in = pg_cursor_at(bytes, 0);
    uint32_t type = pg_cursor_u32(&in);
    pg_cursor_skip(&in, 2);
    return pg_cursor_u16(&in) > bytes.size ? type <= UINT16_MAX : in.failed;
}

/* Deals with the start of `out`, which is no whole record. Sets *ret if more must be read. */
static struct pg_error *pass_obstacle(struct pg_data_stream *stream, const pg_buffer *out, bool *ret)
{
    uint64_t left = stream->end - stream->position;
    struct pg_data_record record;
    bool has_trace = pg_data_record_peek(pg_buffer_str(out), &record);
    if (!has_trace && !may_go_on(pg_buffer_str(out)) && !stream->unfinished)
        return pg_data_damaged(stream->name, "a record", stream->position);
    *ret = !has_trace && out->count < PG_MIN(left, PG_LONGEST_RECORD);
    if (*ret)
        return NULL;
    if (has_trace)
        pg_data_note_trace(stream->traces, &record, stream->position, stream->end);
    stream->cut |= !has_trace || record.stored_size > left;
    stream->position += has_trace ? PG_MIN(record.stored_size, left) : left;
    return NULL;
}

/* Records as they are stored. Starts the decompressor if any of them needs it. */
static struct pg_error *read_stored(struct pg_data_stream *stream, size_t size, pg_buffer *out)
{
    for (out->count = 0; !out->count && stream->position < stream->end;) {
        size_t asked = PG_MIN(size, stream->end - stream->position);
        PG_TRY(pg_input_read_at(stream->input, stream->position, asked, out));
        if (out->count < asked) {
            stream->end = stream->position + out->count;
            stream->cut = true;
        }
        struct pg_str rest = pg_buffer_str(out);
        for (struct pg_data_record record; pg_data_record_cut(&rest, &record);) {
            uint64_t offset = stream->position + out->count - rest.size - record.stored_size;
            pg_data_note_trace(stream->traces, &record, offset, stream->end);
            if (pg_data_record_is_compressed(&record) && !stream->zstd)
                stream->zstd = pg_decompressor_create(PG_CODEC_ZSTD);
        }
        bool read_more = false;
        if (rest.size == out->count)
            PG_TRY(pass_obstacle(stream, out, &read_more));
        size *= read_more ? 2 : 1;
        out->count -= rest.size;
        stream->position += out->count;
    }
    return NULL;
}

/* The compressed records form one stream, and a record inside it may go on in the next of them. */
static struct pg_error *expand(struct pg_data_stream *stream, pg_buffer *out)
{
    size_t first = out->count;
    pg_buffer_put(out, pg_buffer_str(&stream->partial));
    size_t before = out->count;
    if (!pg_decompress(stream->zstd, &stream->compressed, EXPANSION_STEP, out))
        return pg_data_damaged(stream->name, "a compressed record", stream->position);
    stream->expanding = out->count - before == EXPANSION_STEP;
    stream->expanded_size += out->count - before;
    PG_TRY(pg_check_expansion(stream->name, stream->expanded_size, stream->position));

    struct pg_str rest = pg_str_from(pg_buffer_str(out), first);
    for (struct pg_data_record record; pg_data_record_cut(&rest, &record);)
        ;
    if (!may_go_on(rest))
        return pg_data_damaged(stream->name, "a compressed record", stream->position);
    stream->partial.count = 0;
    pg_buffer_put(&stream->partial, rest);
    out->count -= rest.size;
    return NULL;
}

static struct pg_error *take_stored(struct pg_data_stream *stream, pg_buffer *out)
{
    struct pg_str start = stream->unseen;
    struct pg_data_record record = {0};
    pg_data_record_cut(&stream->unseen, &record);
    if (!pg_data_record_is_compressed(&record)) {
        pg_buffer_put(out, pg_str_until(start, stream->unseen.data));
        return NULL;
    }
    struct pg_cursor in = pg_cursor_at(record.body, 0);
    stream->compressed =
        pg_cursor_take(&in, record.type == PG_RECORD_COMPRESSED ? record.body.size : pg_cursor_u64(&in));
    stream->expanding = true;
    return in.failed ? pg_data_damaged(stream->name, "a compressed record", stream->position) : NULL;
}

struct pg_error *pg_data_stream_next(struct pg_data_stream *stream, size_t size, pg_buffer *out)
{
    out->count = 0;
    if (!stream->zstd) {
        PG_TRY(read_stored(stream, size, out));
        if (!stream->zstd)
            return NULL;
        pg_buffer_put(&stream->stored, pg_buffer_str(out));
        stream->unseen = pg_buffer_str(&stream->stored);
        out->count = 0;
    }
    while (out->count < size) {
        if (stream->expanding) {
            PG_TRY(expand(stream, out));
        } else if (stream->unseen.size) {
            PG_TRY(take_stored(stream, out));
        } else {
            PG_TRY(read_stored(stream, size, &stream->stored));
            stream->unseen = pg_buffer_str(&stream->stored);
            if (!stream->unseen.size) {
                stream->cut |= stream->partial.count != 0;
                break;
            }
        }
    }
    return NULL;
}

void pg_data_stream_deinit(struct pg_data_stream *stream)
{
    pg_decompressor_destroy(stream->zstd);
    free(stream->stored.items);
    free(stream->partial.items);
    *stream = (struct pg_data_stream){0};
}
