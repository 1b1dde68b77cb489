/* The sample that the text parser is putting together. Its lines are a repeat count, a header and frames, each of which
 * may be missing, and then the line of branches. Until that comes, lines that look like frames may also be samples
 * without branches. */
#pragma once

#include "perf/chunk.h"
#include "perf/script/fields.h"

struct pg_pending_sample {
    size_t first_frame; /* its frames are the batch's from here on */
    uint64_t repeats;
    struct pg_script_fields header;
    size_t stray_words; /* frames without a tab or padding, which are no samples if no branches follow */
    bool has_header, has_count;
    bool count_may_be_frame; /* it came right after a frame without padding, or after another count */
    bool tabbed;             /* the frames are certain to be frames, not samples without branches */
    bool inlined;            /* the last frame is an inlined function's, so the next may repeat its address */
};

/* Forgets all that was pending, but leaves its frames in the batch. */
static inline void pg_pending_start(struct pg_pending_sample *pending, const struct pg_chunk *chunk)
{
    *pending =
        (struct pg_pending_sample){.first_frame = chunk->batch.frames.count, .repeats = 1, .header.pid = PG_NO_PID};
}

static inline size_t pg_pending_frame_count(const struct pg_pending_sample *pending, const struct pg_chunk *chunk)
{
    return chunk->batch.frames.count - pending->first_frame;
}

static inline void pg_pending_drop_frames(struct pg_pending_sample *pending, struct pg_chunk *chunk)
{
    chunk->batch.frames.count = pending->first_frame;
    pending->tabbed = pending->inlined = false;
    pending->stray_words = 0;
}

static inline void pg_chunk_count_without_branches(struct pg_chunk *chunk, size_t samples, struct pg_str event)
{
    chunk->stats.without_branches += samples;
    if (samples && event.size)
        pg_vec_push(&chunk->events_without_branches, event);
}

/* For a batch of addresses: makes samples of what is pending. It leaves no frames that are not theirs. */
void pg_pending_take_addresses(const struct pg_pending_sample *pending, struct pg_chunk *chunk);

/* What is pending will get no branches. A repeat count that nothing has followed yet stays. */
static inline void pg_pending_abandon(struct pg_pending_sample *pending, struct pg_chunk *chunk)
{
    size_t frames = pg_pending_frame_count(pending, chunk);
    if (!frames && !pending->has_header)
        return;
    size_t samples = pending->tabbed ? 1 : pending->has_header + frames - pending->stray_words;
    uint64_t repeats = samples ? 1 : pending->repeats;
    if (chunk->batch.only_addresses) {
        pg_pending_take_addresses(pending, chunk);
    } else {
        pg_chunk_count_without_branches(chunk, samples, pending->header.event);
        pg_pending_drop_frames(pending, chunk);
    }
    pg_pending_start(pending, chunk);
    pending->repeats = repeats;
}

/* Ends the sample with the batch's branches from `first_branch` on. `fields` are those in front of the branches, or
 * NULL. They start a sample of their own, unless frames that are certain came before. */
static inline void pg_pending_finish(struct pg_pending_sample *pending, struct pg_chunk *chunk, size_t first_branch,
                                     const struct pg_script_fields *fields)
{
    struct pg_batch *batch = &chunk->batch;
    if (fields && !pending->tabbed)
        pg_pending_abandon(pending, chunk);
    else
        fields = &pending->header;
    if (batch->branches.count > first_branch && pending->repeats) {
        struct pg_sample *sample =
            pg_chunk_add_sample(chunk, pending->first_frame, first_branch, fields->pid, fields->event);
        sample->repeats = pending->repeats;
        sample->address = sample->frame_count ? batch->frames.items[pending->first_frame] : fields->address;
        sample->period = fields->period;
    } else {
        pg_chunk_count_without_branches(chunk, 1, fields->event);
        batch->branches.count = first_branch;
        pg_pending_drop_frames(pending, chunk);
    }
    pg_pending_start(pending, chunk);
}
