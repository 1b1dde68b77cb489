/* Adding up the counters that several threads made. */
#pragma once

#include "counters/counters.h"

/* Moves the contents of `count` parts into `to`, and leaves the parts empty. None of them may have been summed, and
 * their contexts must be stacks of calls, or the empty one alone. It fails only for lack of memory. */
struct pg_error *pg_counters_merge(struct pg_counters *to, struct pg_counters *const *parts, size_t count,
                                   unsigned threads);
