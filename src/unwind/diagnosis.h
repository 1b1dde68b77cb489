/* Saying why a collection has no samples for a binary, or why those it has may be wrong. */
#pragma once

#include "unwind/collection.h"

/* Messages that are shaped like an error's, and owned by the list. */
typedef PG_VEC(char *) pg_warnings;

void pg_warnings_deinit(pg_warnings *warnings);

/* `inputs` names the recordings. */
struct pg_error *pg_collection_explain_none(const struct pg_collection *collection, const struct pg_target *target,
                                            const char *inputs);

void pg_recording_warn(const struct pg_recording_stats *stats, const char *name, pg_warnings *ret);
void pg_collection_warn_of_target(const struct pg_collection *collection, const struct pg_target *target,
                                  pg_warnings *ret);
