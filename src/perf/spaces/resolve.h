/* Decides which address space a sample saw.
 *
 * A sample of a known process sees that process's images. One that names no process, or one of which no mapping was
 * recorded, sees the latest mapping of any process at each address. All samples see the kernel's. */
#pragma once

#include "perf/spaces/spaces.h"
#include "perf/spaces/view.h"

/* Call this before the first sample of each chunk, whose list of views must be empty. */
static inline void pg_spaces_start_chunk(struct pg_spaces *spaces)
{
    spaces->chunk++;
}

/* Completes the sample's details, whose view is one of `views`, and counts the sample in *stats if it is ambiguous.
 * False if the options exclude its process. Samples and events must come in the recording's order. */
bool pg_spaces_resolve(struct pg_spaces *spaces, const struct pg_batch *batch, const struct pg_sample *sample,
                       struct pg_sample_details *details, pg_space_views *views, struct pg_recording_stats *stats);
