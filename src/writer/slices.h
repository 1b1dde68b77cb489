/* Encoding a long sequence of items on several threads. */
#pragma once

#include "base/buffer.h"

/* Appends the bytes of the items from `first` up to `end`. They may not depend on what `out` already holds. */
typedef void pg_slice_encoder(const void *context, size_t first, size_t end, pg_buffer *out);

struct pg_slices {
    size_t count, slice_size; /* in items */
    pg_slice_encoder *encode;
    const void *context;
};

/* Appends the bytes of all items in their order. The threads hold only a few thousand slices at a time, so this takes
 * little more memory than `out` does. Once `out` has passed `limit` bytes it may stop early, so the caller must check
 * for that. */
void pg_encode_slices(struct pg_slices slices, unsigned threads, uint64_t limit, pg_buffer *out);
