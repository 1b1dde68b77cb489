/* Whether profiles may be added up, and of what kind their sum is. Every merge decides this here. */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

/* The kind of the sum so far. It starts zeroed. */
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
