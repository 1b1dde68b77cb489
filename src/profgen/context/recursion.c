#include "profgen/context/recursion.h"

/* A repeat is `length` successive frames that each equal the frame `length` places earlier. Only one place in every
 * `length` needs a look, since such a run covers one of them. That keeps the search over all lengths near n log n. */
static bool has_repeat(const uint32_t *frames, size_t count, size_t length)
{
    for (size_t at = 2 * length - 1; at < count; at += length) {
        if (frames[at] != frames[at - length])
            continue;
        size_t first = at, end = at + 1;
        while (end - first < length && first > length && frames[first - 1] == frames[first - 1 - length])
            first--;
        while (end - first < length && end < count && frames[end] == frames[end - length])
            end++;
        if (end - first == length)
            return true;
    }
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
        if (has_repeat(frames->items, frames->count, length))
            frames->count = remove_repeats(frames->items, frames->count, length);
    size_t depth = pg_context_max_frames(limits);
    if (frames->count > depth) {
        memmove(frames->items, frames->items + frames->count - depth, depth * sizeof *frames->items);
        frames->count = depth;
    }
}
