/* The records of one file of perf.data, one after another, with the compression of perf record -z undone. */
#pragma once

#include "base/decompress.h"
#include "os/input.h"
#include "perf/data/format.h"

/* Set the members down to `unfinished`, and zero the rest. */
struct pg_data_stream {
    const struct pg_input *input; /* seekable */
    const char *name;             /* for messages */
    uint64_t position, end;       /* of the stored records that remain to be read */
    bool unfinished;              /* perf was killed, so that anything may follow the last record */

    pg_data_traces *traces; /* where to note the hardware traces that are passed, or NULL */
    bool cut;               /* the records ended in the middle of one */

    struct pg_decompressor *zstd; /* NULL until a compressed record is met */
    pg_buffer stored;
    struct pg_str unseen, compressed; /* the parts of `stored` that are still to be taken apart, and to be expanded */
    pg_buffer partial;                /* the start of an expanded record whose end is still compressed */
    bool expanding;
    uint64_t expanded_size;
};

/* Replaces what `out` held with whole records, about `size` bytes of them. It is empty at the end. */
struct pg_error *pg_data_stream_next(struct pg_data_stream *stream, size_t size, pg_buffer *out);

/* Leaves the stream zeroed. */
void pg_data_stream_deinit(struct pg_data_stream *stream);
