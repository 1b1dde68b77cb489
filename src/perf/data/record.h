/* How perf.data frames its records. */
#pragma once

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/vec.h"

/* The records that perf adds to the kernel's. */
enum {
    PG_RECORD_ATTR = 64,
    PG_RECORD_EVENT_TYPE = 65,
    PG_RECORD_TRACING_DATA = 66,
    PG_RECORD_BUILD_ID = 67,
    PG_RECORD_AUXTRACE_INFO = 70,
    PG_RECORD_AUXTRACE = 71,
    PG_RECORD_EVENT_UPDATE = 78,
    PG_RECORD_TIME_CONV = 79,
    PG_RECORD_FEATURE = 80,
    PG_RECORD_COMPRESSED = 81,
    PG_RECORD_COMPRESSED2 = 83,
};

enum { PG_LONGEST_RECORD = UINT16_MAX };

struct pg_data_record {
    uint32_t type;
    uint16_t misc;
    struct pg_str body;
    uint64_t stored_size; /* with the header, and the trace data that follows some records */
};

/* The record that the bytes start with. False if they end before its body does, or its size is impossible. */
static inline bool pg_data_record_peek(struct pg_str bytes, struct pg_data_record *ret)
{
    struct perf_event_header header;
    if (bytes.size < sizeof header)
        return false;
    memcpy(&header, bytes.data, sizeof header);
    if (header.size < sizeof header || header.size > bytes.size || header.type > UINT16_MAX)
        return false;
    *ret = (struct pg_data_record){
        header.type, header.misc, {bytes.data + sizeof header, header.size - sizeof header}, header.size};
    if (header.type == PG_RECORD_AUXTRACE || header.type == PG_RECORD_TRACING_DATA) {
        struct pg_cursor in = pg_cursor_at(ret->body, 0);
        uint64_t trace = pg_cursor_fixed(&in, header.type == PG_RECORD_AUXTRACE ? 8 : 4);
        ret->stored_size += PG_MIN(trace, INT64_MAX);
    }
    return true;
}

/* Removes the first record, with its trace data. False if that is not all there. */
static inline bool pg_data_record_cut(struct pg_str *bytes, struct pg_data_record *ret)
{
    if (!pg_data_record_peek(*bytes, ret) || ret->stored_size > bytes->size)
        return false;
    *bytes = pg_str_from(*bytes, ret->stored_size);
    return true;
}

/* The bytes of a hardware trace that perf copied from one of its buffers. */
struct pg_data_trace {
    uint64_t offset, size;    /* in the file; the size is not 0 */
    uint64_t place_in_stream; /* how many bytes the buffer had been given before these; or their place in a ring */
    uint32_t buffer;
    int32_t thread, processor; /* to which the buffer belongs; either may be -1 */
};

typedef PG_VEC(struct pg_data_trace) pg_data_traces;

/* Appends the trace that follows the record at this offset, if it has one, as far as the file's `end`. */
static inline void pg_data_note_trace(pg_data_traces *traces, const struct pg_data_record *record, uint64_t offset,
                                      uint64_t end)
{
    if (!traces || record->type != PG_RECORD_AUXTRACE)
        return;
    struct pg_cursor in = pg_cursor_at(record->body, sizeof(uint64_t));
    struct pg_data_trace trace = {.offset = offset + sizeof(struct perf_event_header) + record->body.size};
    trace.size = offset + PG_MIN(record->stored_size, end - offset) - trace.offset;
    trace.place_in_stream = pg_cursor_u64(&in);
    pg_cursor_skip(&in, sizeof(uint64_t));
    trace.buffer = pg_cursor_u32(&in);
    trace.thread = (int32_t)pg_cursor_u32(&in);
    trace.processor = (int32_t)pg_cursor_u32(&in);
    if (trace.size)
        pg_vec_push(traces, trace);
}

static inline bool pg_data_record_is_compressed(const struct pg_data_record *record)
{
    return record->type == PG_RECORD_COMPRESSED || record->type == PG_RECORD_COMPRESSED2;
}

/* `what` is a phrase such as "a sample". */
static inline struct pg_error *pg_data_damaged(const char *name, const char *what, uint64_t offset)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: %s near byte %" PRIu64 " is damaged\ncopy the file again, or record again", name, what,
                        offset);
}
