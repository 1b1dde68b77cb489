/* The buffer in which the kernel hands over the records of a perf event. */
#pragma once

#include <linux/perf_event.h>

#include "base/buffer.h"

struct pg_ring {
    struct perf_event_mmap_page *page; /* the data follows it */
    size_t size;                       /* of both */
};

/* `data_size` is a power of two, and at least a page. Returns false, with errno set, on failure. */
bool pg_ring_map(struct pg_ring *ring, int event, size_t data_size);
void pg_ring_unmap(struct pg_ring *ring);

/* Replaces the contents of `ret` with the oldest record, whose room the kernel may then use again. Returns false if
 * there is none. */
bool pg_ring_take(struct pg_ring *ring, pg_buffer *ret);
