#include "perf/data/stream.h"

#include "perf/pipeline.h"

enum { LONGEST_RECORD = UINT16_MAX, EXPANSION_STEP = 128 << 10 };

static bool is_compressed(const struct pg_data_record *record)
{
    return record->type == PG_RECORD_COMPRESSED || record->type == PG_RECORD_COMPRESSED2;
}

/* Whether bytes that start with no whole record could be the start of one. */
static bool may_go_on(struct pg_str bytes)
{
    struct pg_cursor in = pg_cursor_at(bytes, 0);
    uint32_t type = pg_cursor_u32(&in);
    pg_cursor_skip(&in, 2);
    return pg_cursor_u16(&in) > bytes.size ? type <= UINT16_MAX : in.failed;
}

/* Deals with the start of `out`, which is no whole record. Sets *ret if more must be read. */
static struct pg_error *pass_obstacle(struct pg_data_stream *records, const pg_buffer *out, bool *ret)
{
    uint64_t left = records->end - records->position;
    struct pg_data_record record;
    bool has_trace = pg_data_record_peek(pg_buffer_str(out), &record);
    if (!has_trace && !may_go_on(pg_buffer_str(out)) && !records->unfinished)
        return pg_data_damaged(records->name, "a record", records->position);
    *ret = !has_trace && out->count < PG_MIN(left, LONGEST_RECORD);
    if (*ret)
        return NULL;
    records->cut |= !has_trace || record.stored_size > left;
    records->position += has_trace ? PG_MIN(record.stored_size, left) : left;
    return NULL;
}

/* Records as they are stored. Starts the decompressor if any of them needs it. */
static struct pg_error *read_stored(struct pg_data_stream *records, size_t size, pg_buffer *out)
{
    for (out->count = 0; !out->count && records->position < records->end;) {
        size_t asked = PG_MIN(size, records->end - records->position);
        PG_TRY(pg_input_read_at(records->input, records->position, asked, out));
        if (out->count < asked) {
            records->end = records->position + out->count;
            records->cut = true;
        }
        struct pg_str rest = pg_buffer_str(out);
        for (struct pg_data_record record; pg_data_record_cut(&rest, &record);)
            if (is_compressed(&record) && !records->zstd)
                records->zstd = pg_decompressor_create(PG_CODEC_ZSTD);
        bool read_more = false;
        if (rest.size == out->count)
            PG_TRY(pass_obstacle(records, out, &read_more));
        size *= read_more ? 2 : 1;
        out->count -= rest.size;
        records->position += out->count;
    }
    return NULL;
}

/* The compressed records form one stream, and a record inside it may go on in the next of them. */
static struct pg_error *expand(struct pg_data_stream *records, pg_buffer *out)
{
    pg_buffer *expanded = &records->expanded;
    size_t before = expanded->count;
    if (!pg_decompress(records->zstd, &records->compressed, EXPANSION_STEP, expanded))
        return pg_data_damaged(records->name, "a compressed record", records->position);
    records->expanding = expanded->count - before == EXPANSION_STEP;
    records->expanded_size += expanded->count - before;
    PG_TRY(pg_check_expansion(records->name, records->expanded_size, records->position));

    struct pg_str rest = pg_buffer_str(expanded);
    for (struct pg_data_record record; pg_data_record_cut(&rest, &record);)
        ;
    if (!may_go_on(rest))
        return pg_data_damaged(records->name, "a compressed record", records->position);
    pg_buffer_put(out, pg_str_until(pg_buffer_str(expanded), rest.data));
    memmove(expanded->items, rest.data, rest.size);
    expanded->count = rest.size;
    return NULL;
}

static struct pg_error *take_stored(struct pg_data_stream *records, pg_buffer *out)
{
    struct pg_str start = records->unseen;
    struct pg_data_record record = {0};
    pg_data_record_cut(&records->unseen, &record);
    if (!is_compressed(&record)) {
        pg_buffer_put(out, pg_str_until(start, records->unseen.data));
        return NULL;
    }
    struct pg_cursor in = pg_cursor_at(record.body, 0);
    records->compressed =
        pg_cursor_take(&in, record.type == PG_RECORD_COMPRESSED ? record.body.size : pg_cursor_u64(&in));
    records->expanding = true;
    return in.failed ? pg_data_damaged(records->name, "a compressed record", records->position) : NULL;
}

struct pg_error *pg_data_stream_next(struct pg_data_stream *records, size_t size, pg_buffer *out)
{
    if (!records->zstd) {
        PG_TRY(read_stored(records, size, out));
        if (!records->zstd)
            return NULL;
        pg_buffer_put(&records->stored, pg_buffer_str(out));
        records->unseen = pg_buffer_str(&records->stored);
        out->count = 0;
    }
    while (out->count < size) {
        if (records->expanding) {
            PG_TRY(expand(records, out));
        } else if (records->unseen.size) {
            PG_TRY(take_stored(records, out));
        } else {
            PG_TRY(read_stored(records, size, &records->stored));
            records->unseen = pg_buffer_str(&records->stored);
            if (!records->unseen.size) {
                records->cut |= records->expanded.count != 0;
                break;
            }
        }
    }
    return NULL;
}

void pg_data_stream_deinit(struct pg_data_stream *records)
{
    pg_decompressor_destroy(records->zstd);
    free(records->stored.items);
    free(records->expanded.items);
    *records = (struct pg_data_stream){0};
}
