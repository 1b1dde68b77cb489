/* Threads take chunks, parse them at once, apply their events in order, and hand their samples to the sink at once. */
#pragma once

#include "perf/event_choice.h"
#include "perf/spaces/spaces.h"

enum { PG_CHUNK_SIZE = 256 << 10 };

struct pg_chunk_source {
    void *context;
    const char *name;
    uint64_t size; /* as stored */

    /* Fills the members of the chunk down to `last`. Called one at a time. */
    struct pg_error *(*take)(void *context, struct pg_chunk *chunk);

    /* Fills the rest. Called from several threads. */
    struct pg_error *(*parse)(void *context, struct pg_chunk *chunk);

    /* Picks samples by their event's name. NULL if `parse` already leaves out those of other events. */
    struct pg_event_choice *choice;
};

static inline size_t pg_chunk_size(const struct pg_recording_options *options)
{
    return options->chunk_size ? options->chunk_size : PG_CHUNK_SIZE;
}

/* Refuses compressed input that grows far more than any recording does. */
struct pg_error *pg_check_expansion(const char *name, uint64_t expanded, uint64_t stored);

struct pg_error *pg_pipeline_run(const struct pg_chunk_source *source, struct pg_spaces *spaces,
                                 struct pg_recording_stats *stats);
