/* A piece of a recording on its way from bytes to a batch. */
#pragma once

#include "base/buffer.h"
#include "perf/samples.h"

enum { PG_NO_PID = -1, PG_MAX_BUILD_ID = 32 };

enum pg_process_event_kind { PG_PROCESS_MAP, PG_PROCESS_FORK, PG_PROCESS_EXEC, PG_PROCESS_NAME, PG_PROCESS_EXIT };

/* Something that a process did to its address space. */
struct pg_process_event {
    enum pg_process_event_kind kind;
    int32_t pid, tid, parent;
    uint64_t time;
    size_t samples_before; /* in its chunk */
    uint64_t start, size, offset;
    struct pg_str path; /* as recorded */
    char build_id[PG_MAX_BUILD_ID];
    uint8_t build_id_size;
    bool in_kernel, executable;
};

typedef PG_VEC(struct pg_process_event) pg_process_events;

/* What a sample has beyond struct pg_sample. */
struct pg_sample_details {
    uint64_t time;
    int32_t pid; /* in text, perhaps a thread's id */
    bool frames_are_offsets, unmapped;
    struct pg_str event; /* its name, in text that has an event column */
};

struct pg_chunk {
    pg_buffer bytes;
    uint64_t offset, unread; /* where the bytes are, and their number if they remain to be read */
    uint64_t progress;
    bool last;

    struct pg_batch batch;
    PG_VEC(struct pg_sample_details) details; /* one for each sample */
    pg_process_events events;
    PG_VEC(struct pg_str) events_without_branches; /* the event's name for each such sample that has one */
    struct pg_recording_stats stats;               /* line numbers count from the chunk's start */
    uint64_t lines;
    const char *refusal; /* why the last of those lines ends the reading */
};

/* Makes a sample of the frames and branches from these indexes on. */
static inline void pg_chunk_add_sample(struct pg_chunk *chunk, size_t first_frame, size_t first_branch,
                                       uint64_t repeats, struct pg_sample_details details)
{
    struct pg_batch *batch = &chunk->batch;
    struct pg_sample sample = {
        .repeats = repeats,
        .time = details.time,
        .first_branch = (uint32_t)first_branch,
        .branch_count = (uint32_t)(batch->branches.count - first_branch),
        .first_frame = (uint32_t)first_frame,
        .frame_count = (uint32_t)(batch->frames.count - first_frame),
    };
    pg_vec_push(&chunk->details, details);
    pg_vec_push(&batch->samples, sample);
}
