/* Adds up what the threads and the trials have counted for each binary. */
#pragma once

#include "collect/tracked.h"

/* Once every sample is counted: judges the trials, and gives each binary's own entry its stats and its counters, which
 * are not summed yet. `inputs` names the recordings in messages. */
struct pg_error *pg_tracked_list_finish(struct pg_tracked_list *list, enum pg_context_kind kind, const char *inputs);
