#pragma once

#include "memprof/indexed.h"
#include "target.h"

/* What is written can be read, and then holds the same allocations and calls. */
static inline void check_round_trip(const struct pg_heap *heap, unsigned version)
{
    PG_AUTO_FREE pg_buffer bytes = {0};
    struct pg_heap again;
    pg_heap_init(&again, true);
    if (pg_indexed_heap_write(heap, version, &bytes) ||
        pg_indexed_heap_read(&again, "written", pg_buffer_str(&bytes)) ||
        again.allocations.count != heap->allocations.count || again.calls.count != heap->calls.count)
        abort();
    pg_heap_deinit(&again);
}
