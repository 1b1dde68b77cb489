/* Saying why a collection has no samples for a binary, or why those it has may be wrong. */
#pragma once

#include "collect/collection.h"

void pg_recording_judge(const struct pg_recording_stats *stats, const char *name, pg_warnings *warnings);

/* After finishing. Fails if the target has no samples. It may be NULL, to learn why no binary was found. */
struct pg_error *pg_collection_judge(const struct pg_collection *collection, const struct pg_target *target,
                                     pg_warnings *warnings);
