/* Adding one profile to another. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* What a merge left out. */
struct pg_conflicts {
    pg_buffer first; /* its context; first, for PG_AUTO_FREE */
    uint64_t count;
};

/* Fails unless both have full contexts or neither, and both have pseudo-probes or neither. `action` is a verb. */
struct pg_error *pg_kinds_check(const char *action, struct pg_profile_kind a, const char *a_name,
                                struct pg_profile_kind b, const char *b_name);

/* Whether a name is known only by its MD5. */
bool pg_profile_has_hashes(const struct pg_profile *profile);

/* Replaces every function's name by its MD5. */
void pg_profile_hash_names(struct pg_profile *profile);

/* Adds `weight` times the counts of a profile of the same kind, and its symbols. If either has MD5 names, the result
 * has only those. A function that is already there keeps its attributes; if its checksum differs, it is left as it is,
 * and the conflict is counted. */
void pg_profile_merge(struct pg_profile *into, const struct pg_profile *from, uint64_t weight,
                      struct pg_conflicts *conflicts);
