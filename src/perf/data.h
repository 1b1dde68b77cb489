/* perf.data: a header that describes the events, then records. */
#pragma once

#include <linux/perf_event.h>

#include "base/cursor.h"
#include "base/decompress.h"
#include "base/input.h"
#include "base/names.h"
#include "perf/spaces.h"

enum { PG_MAX_DATA_EVENTS = 1 << 16, PG_MAX_DATA_IDS = 1 << 22, PG_MAX_DATA_SECTION = 256 << 20 };

/* The records that perf adds to the kernel's. */
enum {
    PG_RECORD_ATTR = 64,
    PG_RECORD_EVENT_TYPE = 65,
    PG_RECORD_TRACING_DATA = 66,
    PG_RECORD_BUILD_ID = 67,
    PG_RECORD_AUXTRACE = 71,
    PG_RECORD_EVENT_UPDATE = 78,
    PG_RECORD_FEATURE = 80,
    PG_RECORD_COMPRESSED = 81,
    PG_RECORD_COMPRESSED2 = 83,
};

enum { PG_FEATURE_BUILD_ID = 2, PG_FEATURE_EVENT_DESC = 12, PG_FEATURE_DIR_FORMAT = 24 };

bool pg_data_has_magic(struct pg_str head);

/* `path` names the input, which in the directory form is the file "data". */
struct pg_error *pg_data_read(const char *path, struct pg_input *input, struct pg_spaces *spaces,
                              struct pg_recording_stats *stats);

/* ---- Records ---- */

struct pg_record {
    uint32_t type;
    uint16_t misc;
    struct pg_str body;
    uint64_t subprogram; /* with the header, and the trace data that follows some records */
};

/* The record that the bytes start with. False if they end before its body does, or its size is impossible. */
static inline bool pg_record_peek(struct pg_str bytes, struct pg_record *ret)
{
    struct perf_event_header header;
    if (bytes.size < sizeof header)
        return false;
    memcpy(&header, bytes.data, sizeof header);
    if (header.size < sizeof header || header.size > bytes.size || header.type > UINT16_MAX)
        return false;
    *ret = (struct pg_record){
        header.type, header.misc, {bytes.data + sizeof header, header.size - sizeof header}, header.size};
    if (header.type == PG_RECORD_AUXTRACE || header.type == PG_RECORD_TRACING_DATA) {
        struct pg_cursor in = pg_cursor_at(ret->body, 0);
        uint64_t trace = pg_cursor_fixed(&in, header.type == PG_RECORD_AUXTRACE ? 8 : 4);
        ret->subprogram += PG_MIN(trace, INT64_MAX);
    }
    return true;
}

/* Removes a record that is all there. */
static inline bool pg_record_cut(struct pg_str *bytes, struct pg_record *ret)
{
    if (!pg_record_peek(*bytes, ret) || ret->subprogram > bytes->size)
        return false;
    *bytes = pg_str_from(*bytes, ret->subprogram);
    return true;
}

/* Reads a range of a seekable file as runs of whole records, and undoes perf record -z. Zero the rest. */
struct pg_records {
    const struct pg_input *input;
    const char *name;
    uint64_t position, end;
    bool unfinished; /* perf was killed, so that anything may follow the last record */

    bool cut;
    struct pg_decompressor *zstd;
    pg_buffer stored, expanded;
    struct pg_str unseen, compressed; /* parts of `stored` */
    bool expanding;
    uint64_t expanded_size;
};

/* Fills `out`, which is empty, with about `size` bytes. It stays empty at the end. */
struct pg_error *pg_records_next(struct pg_records *records, size_t size, pg_buffer *out);
void pg_records_deinit(struct pg_records *records);

struct pg_error *pg_data_damaged(const char *name, const char *what, uint64_t offset);

/* ---- What a recording says about its events and files ---- */

struct pg_attr {
    struct pg_str name;
    uint32_t type;
    uint64_t config, sample_type, read_format, branch_sample_type;
    bool sample_id_all;
    bool chosen;
};

/* A zeroed catalog is empty. */
struct pg_catalog {
    PG_VEC(struct pg_attr) attrs;
    struct pg_table attr_by_id; /* to an index plus one */
    struct pg_names paths;
    PG_VEC(struct pg_str) build_ids; /* by path */
    struct pg_arena arena;
};

/* False if there are more events or ids than the limits allow. */
bool pg_catalog_add_attr(struct pg_catalog *catalog, struct pg_str attr, struct pg_str ids);
void pg_catalog_add_feature(struct pg_catalog *catalog, uint64_t feature, struct pg_str bytes);

/* Takes what the pipe form has in records instead of a header, and ignores other records. False as above. */
bool pg_catalog_add_record(struct pg_catalog *catalog, const struct pg_record *record);

/* Marks the events to read. `event` is as in struct pg_recording_options. */
struct pg_error *pg_catalog_choose(struct pg_catalog *catalog, const char *name, const char *event);

/* Whether every record says when it happened. */
bool pg_catalog_is_timed(const struct pg_catalog *catalog);

/* Gives a mapping that has no build id the one of its path. */
void pg_catalog_fill_build_id(const struct pg_catalog *catalog, struct pg_event *event);
void pg_catalog_deinit(struct pg_catalog *catalog);

/* ---- The header ---- */

struct pg_data_header {
    uint64_t start, end; /* of the records */
    bool pipe, directory, unfinished, cut;
};

struct pg_error *pg_data_header_read(const struct pg_input *input, const char *name, struct pg_catalog *catalog,
                                     struct pg_data_header *ret);

struct pg_error *pg_data_too_many_events(const char *name);

/* ---- Decoding. Both return false if the record is too short. ---- */

bool pg_data_sample(const struct pg_catalog *catalog, const struct pg_record *record, struct pg_chunk *chunk);

/* Appends the record's event, if it has one. Its path is borrowed from the record. */
bool pg_data_event(const struct pg_catalog *catalog, const struct pg_record *record, pg_events *events);
