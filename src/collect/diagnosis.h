/* Saying why a collection has no samples for a binary, or why those that it has may be wrong. */
#pragma once

#include "collect/collection.h"

/* For a finished collection. Fails, with the likeliest cause, if the binary has no samples or is not the build that
 * ran. Otherwise it warns of signs that it was badly recorded. `tracked` may be NULL, to learn why no binary was found
 * at all. */
struct pg_error *pg_collection_diagnose(const struct pg_collection *collection, const struct pg_tracked *tracked,
                                        pg_warnings *warnings);
