/* Adding up counters that were made apart. */
#pragma once

#include "counters/counters.h"

/* Moves the contents of `from` into `to`, and leaves `from` empty. Neither may have been summed, and their contexts
 * must be stacks of calls, or the empty one alone. */
void pg_counters_take(struct pg_counters *to, struct pg_counters *from);
