#include "profgen/recursion.h"

#include "base/location.h"

/* The second copy of any repeat covers one of the places tried. */
static bool may_repeat(const uint32_t *frames, size_t count, size_t length)
{
    for (size_t at = 2 * length - 1; at < count; at += length)
        if (frames[at] == frames[at - length])
            return true;
    return false;
}

static size_t remove_repeats(uint32_t *frames, size_t count, size_t length)
{
    size_t kept = length, matched = 0;
    for (size_t at = length; at < count; at++) {
        matched = frames[at] == frames[kept - length] ? matched + 1 : 0;
        frames[kept++] = frames[at];
        if (matched == length) {
            kept -= length;
            matched = 0;
        }
    }
    return kept;
}

void pg_context_shorten(pg_u32s *frames, struct pg_context_limits limits)
{
    for (size_t length = 1; length <= frames->count / 2 && length <= (uint64_t)limits.repeat; length++)
        if (may_repeat(frames->items, frames->count, length))
            frames->count = remove_repeats(frames->items, frames->count, length);
    size_t depth = PG_MIN((uint64_t)limits.depth, PG_MAX_DEPTH - 1);
    if (frames->count > depth) {
        memmove(frames->items, frames->items + frames->count - depth, depth * sizeof *frames->items);
        frames->count = depth;
    }
}
