/* Turns the hardware traces in perf.data into chunks of single branches.
 *
 * perf keeps a buffer for each CPU or thread, and copies its new bytes into the file from time to time. The
 * copies of one buffer form a stream. The pieces of a stream are decoded in order, and different streams side by side.
 */
#pragma once

#include "perf/data/files.h"
#include "perf/trace/decoder.h"
#include "perf/trace/owners.h"

struct pg_trace_stream {
    struct pg_trace_decoder decoder;
    struct pg_trace_contents contents; /* of the latest piece */
    struct pg_turn_sequence sequence;
    uint64_t piece_count;
};

/* What gives one chunk. */
struct pg_trace_piece {
    const struct pg_data_input *file;
    struct pg_data_extent extent;
    uint32_t stream;
    int32_t thread, cpu; /* either may be -1 */
    uint64_t turn, progress;
    uint64_t missing; /* the bytes of the stream after it that the file lacks */
    bool is_end;      /* the stream's next piece, if there is one, does not continue this one */
};

/* A zeroed struct is empty. */
struct pg_traces {
    struct pg_trace_owners owners;
    uint64_t period; /* the operations from one sampled instruction to the next, or 0 */
    PG_VEC(struct pg_trace_stream) streams;
    PG_VEC(struct pg_trace_piece) pieces;
};

/* Cuts the traces of the surveyed files into pieces. Their progress goes on from the number given. */
struct pg_error *pg_traces_plan(struct pg_traces *traces, const struct pg_data_files *files, size_t piece_size,
                                uint64_t progress);

static inline struct pg_turn pg_traces_turn(const struct pg_traces *traces, size_t piece)
{
    const struct pg_trace_piece *own = &traces->pieces.items[piece];
    return (struct pg_turn){&traces->streams.items[own->stream].sequence, own->turn};
}

/* Fills the chunk with the piece's samples. Call it in the piece's turn. */
struct pg_error *pg_traces_read(const struct pg_traces *traces, size_t piece, struct pg_chunk *chunk);

void pg_traces_deinit(struct pg_traces *traces);
