/* Changing how a profile holds its contexts. */
#pragma once

#include "profile/count_changes.h"

/* Turns full contexts into inlinees of their callers, whose counts for those calls are removed. A context whose
 * caller has no samples merges into the top level. With `duplicate_into_base`, every inlinee does so as well.
 */
struct pg_count_changes pg_profile_nest(struct pg_profile *profile, bool duplicate_into_base, unsigned threads);

/* Leaves only the top level: each context or inlinee merges into its function, and an inlinee becomes a call. */
void pg_profile_flatten(struct pg_profile *profile);
