/* Adding one profile to another. */
#pragma once

#include "base/buffer.h"
#include "base/warnings.h"
#include "profile/builder.h"

/* The functions that a merge left out because their checksums differ. Release it with PG_AUTO_FREE. */
struct pg_conflicts {
    pg_buffer first; /* the context of the first of them */
    uint64_t count;
};

/* Fails unless both have full contexts or neither, and both have pseudo-probes or neither. `action` is a verb. */
struct pg_error *pg_kinds_check(const char *action, struct pg_profile_kind a, const char *a_name,
                                struct pg_profile_kind b, const char *b_name);

/* The kind of the sum so far, by which every merge decides whether profiles may be added up. It starts zeroed. */
struct pg_merged_kind {
    struct pg_profile_kind kind;
    const char *first;        /* the name of the first profile */
    const char *first_stated; /* and of the first that states its kind, or NULL */
    bool warned_of_preinlining;
};

/* Fails if one more profile cannot be added. `name` is for messages, and must outlive `merged`. Without `states_kind`,
 * the profile came from a format that cannot say whether its discriminators are flow-sensitive. The sum is pre-inlined
 * if any of its parts is, with a warning unless all are. */
struct pg_error *pg_merged_kind_add(struct pg_merged_kind *merged, struct pg_profile_kind added, bool states_kind,
                                    const char *name, pg_warnings *warnings);

/* Whether a name is known only by its MD5. */
bool pg_profile_has_hashes(const struct pg_profile *profile);

/* Replaces every function's name by its MD5. */
void pg_profile_hash_names(struct pg_profile *profile);

/* Multiplies every count by a fraction, and rounds as pg_count_divided does. */
void pg_profile_scale(struct pg_profile *profile, uint64_t numerator, uint64_t denominator);

/* Adds `weight` times the counts of a profile of the same kind, and its symbols. If either has MD5 names, the result
 * has only those. A function that is already there keeps its attributes; if its checksum differs, it is left as it is,
 * and the conflict is counted. */
void pg_profile_merge(struct pg_profile *into, const struct pg_profile *from, uint64_t weight,
                      struct pg_conflicts *conflicts);

/* Adds many profiles to one, each in time that depends on its own size and not on that of the sum. Nothing else may use
 * the sum between pg_merger_init and pg_merger_finish, except to set its kind. */
struct pg_merger {
    struct pg_builder builder;
    bool has_hashes;
    PG_VEC(bool) is_symbol; /* by name id: whether the name is in the symbol list */
};

void pg_merger_init(struct pg_merger *merger, struct pg_profile *into);

/* Has the effect of pg_profile_merge. */
void pg_merger_add(struct pg_merger *merger, const struct pg_profile *from, uint64_t weight,
                   struct pg_conflicts *conflicts);

/* The same, but it may take the memory of `from` instead of copying it. Afterwards `from` can only be released. */
void pg_merger_take(struct pg_merger *merger, struct pg_profile *from, uint64_t weight, struct pg_conflicts *conflicts);

/* It cannot fail, so it serves as a cleanup too. */
void pg_merger_finish(struct pg_merger *merger);
#define PG_AUTO_MERGER PG_CLEANUP(pg_merger_finish)
