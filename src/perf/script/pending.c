#include "perf/script/pending.h"

static void add_address(const struct pg_pending_sample *pending, struct pg_chunk *chunk, size_t first_frame,
                        const struct pg_script_fields *fields, uint64_t address)
{
    struct pg_sample *sample = pg_chunk_add_address(chunk, first_frame, fields->pid, fields->event,
                                                    (struct pg_branch){.to = pending->repeats ? address : 0});
    if (sample) {
        sample->repeats = pending->repeats;
        sample->period = fields->period;
    }
}

void pg_pending_take_addresses(const struct pg_pending_sample *pending, struct pg_chunk *chunk)
{
    pg_u64s *frames = &chunk->batch.frames;
    size_t first = pending->first_frame, end = frames->count;
    if (pending->tabbed) {
        add_address(pending, chunk, first, &pending->header, frames->items[first]);
        return;
    }
    frames->count = first;
    if (pending->has_header)
        add_address(pending, chunk, first, &pending->header, pending->header.address);
    for (size_t i = first; i < end; i++)
        add_address(pending, chunk, first, &(struct pg_script_fields){.pid = PG_NO_PID}, frames->items[i]);
}
