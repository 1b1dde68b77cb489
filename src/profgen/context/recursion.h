/* Shortening contexts: folding recursion, and limiting the depth. */
#pragma once

#include "base/location.h"
#include "base/vec.h"

struct pg_context_limits {
    int64_t repeat; /* the longest sequence of frames whose repeats are folded; negative for any */
    int64_t depth;  /* how many of the innermost frames are kept; negative for all */
};

/* The most frames that a shortened context has. One place is left for the function that the last frame calls. */
static inline size_t pg_context_max_frames(struct pg_context_limits limits)
{
    return PG_MIN((uint64_t)limits.depth, PG_MAX_DEPTH - 1);
}

/* `frames` holds a number for each frame, outermost first; equal frames have equal numbers. As llvm-profgen does, this
 * makes one pass that removes immediate repeats of one frame, then one for repeats of two frames, and so on. Then it
 * drops the outer frames beyond the depth. So x a a b a b y becomes x a b a b y, and then x a b y. */
void pg_context_shorten(pg_u32s *frames, struct pg_context_limits limits);
