/* Shortening contexts. */
#pragma once

#include "base/vec.h"

struct pg_context_limits {
    int64_t repeat; /* the longest repeated run that is removed; negative for any */
    int64_t depth;  /* the innermost frames that are kept; negative for all */
};

/* Removes immediate repeats of one frame, then of two and so on, one pass for each length; then the outer frames. */
void pg_context_shorten(pg_u32s *frames, struct pg_context_limits limits);
