/* The records of one file of perf.data, in the order in which they are stored. */
#pragma once

#include "base/decompress.h"
#include "base/input.h"
#include "perf/data/record.h"

/* Reads a range of a seekable file as runs of whole records, and undoes perf record -z. Zero the rest. */
struct pg_data_stream {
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
struct pg_error *pg_data_stream_next(struct pg_data_stream *records, size_t size, pg_buffer *out);
void pg_data_stream_deinit(struct pg_data_stream *records);
