/* Takes a recording's chunks from their bytes to the sink, on several threads.
 *
 *   step      runs                     and does this
 *   take      in the source's order    finds the chunk, or draws it from a stream
 *   parse     at any time              turns its bytes into samples and process events
 *   resolve   in order                 applies the events, and notes which address space each sample saw
 *   attach    at any time              gives each sample the images of that space
 *   revise    in order                 lets the sink correct samples; only for chunks that may need it
 *   deliver   at any time              hands the samples to the sink
 *
 * All that depends on what came earlier in the recording happens in the steps that run in order, and where chunks end
 * does not depend on the threads. So the sink gets the same samples at any thread count. */
#pragma once

#include "perf/event_choice.h"
#include "perf/scheduler.h"
#include "perf/spaces/spaces.h"

struct pg_chunk_source {
    void *context;
    uint64_t size;        /* as stored, or 0 for a pipe */
    uint64_t chunk_count; /* UINT64_MAX if `take` will mark a chunk as the last */

    /* When the chunk with this number may be taken. Called from several threads. */
    struct pg_turn (*turn_of)(void *context, uint64_t number);

    /* Says where the chunk is. It may leave the reading of the bytes to `parse`. */
    struct pg_error *(*take)(void *context, uint64_t number, struct pg_chunk *chunk);

    /* Fills in what the chunk holds. Called from several threads. */
    struct pg_error *(*parse)(void *context, struct pg_chunk *chunk);

    /* Picks samples by their event's name. NULL if `parse` already leaves out those of other events. */
    struct pg_event_choice *choice;
};

/* The options and the sink are those of `spaces`. Adds to *stats. Of several errors, returns the first in the
 * recording. */
struct pg_error *pg_pipeline_run(const struct pg_chunk_source *source, struct pg_spaces *spaces,
                                 struct pg_recording_stats *stats);
