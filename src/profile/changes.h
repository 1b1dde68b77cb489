/* How the samples have moved between functions from one profile to the next, for a person who reviews the change.
 *
 * A function's samples are those of all its copies and contexts, without its inlinees'. Functions go by their demangled
 * names, so a new unique suffix or Rust hash is no change, and neither is different inlining. */
#pragma once

#include "profile/overlap.h"

struct pg_function_change {
    uint32_t name;    /* an id of the changes' names */
    double shares[2]; /* of each profile's samples, by PG_BASE and PG_TEST */
};

/* A zeroed struct is empty. */
struct pg_profile_changes {
    PG_VEC(struct pg_function_change) functions; /* those with samples, by the descending size of their change */
    struct pg_str_set names;
    double moved; /* the share of the samples that is in other functions than before */
};

void pg_profile_changes_init(struct pg_profile_changes *changes, const struct pg_profile *base,
                             const struct pg_profile *test);
void pg_profile_changes_deinit(struct pg_profile_changes *changes);
