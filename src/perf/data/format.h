/* The layout of perf.data, for its reader and its writer. linux/perf_event.h describes the records of the kernel. */
#pragma once

#include <inttypes.h>
#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/vec.h"

#define PG_DATA_MAGIC "PERFILE2"

struct pg_data_section {
    uint64_t offset, size;
};

/* The pipe form has only the first two members. After the records comes a table with a section for each feature. */
struct pg_data_file_header {
    char magic[8];
    uint64_t size;
    uint64_t attr_size; /* of an entry in `attrs`: a struct perf_event_attr, and the section with the event's ids */
    struct pg_data_section attrs, data, event_types;
    uint64_t features[4]; /* a bit for each */
};

enum {
    PG_FEATURE_BUILD_ID = 2,
    PG_FEATURE_ARCH = 6,
    PG_FEATURE_EVENT_DESC = 12,
    PG_FEATURE_BRANCH_STACK = 15,
    PG_FEATURE_DIR_FORMAT = 24,
};

/* The records that perf adds to the kernel's. */
enum {
    PG_RECORD_ATTR = 64,
    PG_RECORD_EVENT_TYPE = 65,
    PG_RECORD_TRACING_DATA = 66,
    PG_RECORD_BUILD_ID = 67,
    PG_RECORD_FINISHED_ROUND = 68,
    PG_RECORD_AUXTRACE_INFO = 70,
    PG_RECORD_AUXTRACE = 71,
    PG_RECORD_EVENT_UPDATE = 78,
    PG_RECORD_TIME_CONV = 79,
    PG_RECORD_FEATURE = 80,
    PG_RECORD_COMPRESSED = 81,
    PG_RECORD_COMPRESSED2 = 83,
};

enum { PG_LONGEST_RECORD = UINT16_MAX };

/* Flags in a record's `misc`. */
enum { PG_MISC_MMAP_BUILD_ID = 1 << 14, PG_MISC_BUILD_ID_SIZE = 1 << 15, PG_MISC_FILTERED_BY_BPF = 1 << 15 };

/* As an MMAP2 record holds it, in place of the device and the inode. A longer id is cut. The size 0 means unknown. */
struct pg_mapped_build_id {
    uint8_t size, reserved[3], bytes[20];
};

/* An MMAP2 record, up to its path. */
struct pg_data_mapping {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct pg_mapped_build_id build_id; /* with PG_MISC_MMAP_BUILD_ID */
    };
    uint32_t protection, flags;
};

/* The body of a build id record, up to its path. */
struct pg_data_build_id {
    int32_t machine;
    uint8_t bytes[20];
    uint8_t size, reserved[3]; /* with PG_MISC_BUILD_ID_SIZE */
};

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
    int32_t thread, cpu; /* to which the buffer belongs; either may be -1 */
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
    trace.cpu = (int32_t)pg_cursor_u32(&in);
    if (trace.size)
        pg_vec_push(traces, trace);
}

static inline bool pg_data_record_is_compressed(const struct pg_data_record *record)
{
    return record->type == PG_RECORD_COMPRESSED || record->type == PG_RECORD_COMPRESSED2;
}

/* How many records or samples the record reports as lost. */
static inline uint64_t pg_data_record_losses(const struct pg_data_record *record)
{
    bool is_lost = record->type == PERF_RECORD_LOST;
    struct pg_cursor in = pg_cursor_at(record->body, is_lost ? sizeof(uint64_t) : 0);
    return is_lost || (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & PG_MISC_FILTERED_BY_BPF))
               ? pg_cursor_u64(&in)
               : 0;
}

/* `what` is a phrase such as "a sample". */
static inline struct pg_error *pg_data_damaged(const char *name, const char *what, uint64_t offset)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: %s near byte %" PRIu64 " is damaged\ncopy the file again, or record again", name, what,
                        offset);
}
