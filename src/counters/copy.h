/* Copying counters, since making a profile uses them up. */
#pragma once

#include "counters/counters.h"

/* Fills empty counters from some that have no contexts, whether or not those are summed. The copy is not. */
void pg_counters_copy_flat(struct pg_counters *to, const struct pg_counters *from);
