/* A chunk is a piece of a recording, made of whole samples, that one thread parses into a batch. */
#pragma once

#include "base/buffer.h"
#include "perf/samples.h"

enum { PG_NO_PID = -1, PG_MAX_BUILD_ID = 32, PG_CHUNK_SIZE = 256 << 10 };

/* The refusal of a whole branch stack where single branches are expected. */
#define PG_NO_SINGLE_BRANCH                                                                                            \
    "a sample has a whole branch stack, so this is no recording of SPE\nconvert it as an ordinary recording"

/* A parser asks for the bytes so far ahead of it, since those of a mapped file are in no cache. */
enum { PG_PREFETCH_DISTANCE = 2048 };

static inline size_t pg_chunk_size(const struct pg_recording_options *options)
{
    return options->chunk_size ? options->chunk_size : PG_CHUNK_SIZE;
}

enum pg_process_event_kind { PG_PROCESS_MAP, PG_PROCESS_FORK, PG_PROCESS_EXEC, PG_PROCESS_NAME, PG_PROCESS_EXIT };

/* Something that a process did to its address space, as opposed to a sampling event such as cycles. */
struct pg_process_event {
    enum pg_process_event_kind kind;
    int32_t pid, tid, parent;
    uint64_t time;
    size_t samples_before; /* in its chunk */

    /* For PG_PROCESS_MAP only. */
    uint64_t start, size, offset;
    struct pg_str path; /* as recorded */
    char build_id[PG_MAX_BUILD_ID];
    uint8_t build_id_size;
    bool in_kernel, executable;
};

typedef PG_VEC(struct pg_process_event) pg_process_events;

/* What the reader needs to know about a sample, but the sink does not. */
struct pg_sample_details {
    int32_t pid;         /* or PG_NO_PID; in text, perhaps a thread's id */
    struct pg_str event; /* its name, in text that has an event column */

    /* The parser leaves these zero. */
    uint32_t view; /* which of the chunk's views of an address space the sample has */
    bool frames_are_offsets, unmapped;
};

struct pg_stored_file;

struct pg_chunk {
    /* Where the chunk is. */
    const char *name;                  /* of its file, for messages */
    struct pg_str bytes;               /* in `buffer` or in the file's mapping */
    pg_buffer buffer;                  /* keeps its memory from one chunk to the next */
    const struct pg_stored_file *file; /* if the bytes are stored as they are; NULL if they come from a stream */
    uint64_t offset, end;              /* in that file or stream */
    uint64_t progress;                 /* the stored bytes of the whole recording up to here */
    bool last;

    /* What it holds. */
    bool is_parsed; /* already when it was taken, because its meaning depends on the chunk before */
    struct pg_batch batch;
    PG_VEC(struct pg_sample_details) details; /* one for each sample */
    pg_process_events events;
    PG_VEC(struct pg_str) events_without_branches; /* the event's name for each such sample that has one */
    struct pg_recording_stats stats;               /* line numbers count from the chunk's start */
    uint64_t lines;
    const char *refusal; /* why the chunk, and in text the last of those lines, ends the reading; or NULL */
};

static inline void pg_chunk_deinit(struct pg_chunk *chunk)
{
    pg_batch_deinit(&chunk->batch);
    free(chunk->buffer.items);
    free(chunk->details.items);
    free(chunk->events.items);
    free(chunk->events_without_branches.items);
}

/* Adds a sample whose frames and branches run from these indexes to the ends of the batch's, and returns it, so that
 * the caller can fill in the rest. Building it elsewhere and copying it would stall the CPU on every sample. */
static inline struct pg_sample *pg_chunk_add_sample(struct pg_chunk *chunk, size_t first_frame, size_t first_branch,
                                                    int32_t pid, struct pg_str event)
{
    struct pg_batch *batch = &chunk->batch;
    pg_vec_push(&chunk->details, (struct pg_sample_details){.pid = pid, .event = event});
    pg_vec_push(&batch->samples, (struct pg_sample){.repeats = 1});
    struct pg_sample *sample = &pg_vec_last(&batch->samples);
    sample->first_branch = (uint32_t)first_branch;
    sample->branch_count = (uint32_t)(batch->branches.count - first_branch);
    sample->first_frame = (uint32_t)first_frame;
    sample->frame_count = (uint32_t)(batch->frames.count - first_frame);
    return sample;
}

/* The same for a batch of addresses. It returns NULL if the address is 0, and counts the sample as one without any. */
static inline struct pg_sample *pg_chunk_add_address(struct pg_chunk *chunk, size_t first_frame, int32_t pid,
                                                     struct pg_str event, struct pg_branch data_and_address)
{
    if (!data_and_address.to) {
        chunk->stats.without_branches++;
        return NULL;
    }
    pg_batch_add_branch(&chunk->batch, data_and_address, PG_PREDICTION_UNKNOWN);
    struct pg_sample *sample = pg_chunk_add_sample(chunk, first_frame, chunk->batch.branches.count - 1, pid, event);
    sample->address = data_and_address.to;
    return sample;
}
