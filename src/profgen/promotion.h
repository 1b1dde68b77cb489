/* Merging the contexts that are not inlined into their function's base profile, each with all below it. */
#pragma once

#include "base/sort.h"
#include "profile/profile.h"

/* Kept in a node's attributes while the pre-inliner runs. */
enum { PG_STATE_INLINED = 0x100, PG_STATE_MERGED = 0x200 };

struct pg_promoter {
    struct pg_profile *profile;
    pg_nodes contexts;     /* all that have samples */
    pg_keyeds order;       /* their indexes by name, then level by level */
    struct pg_table moved; /* from a node whose samples went to an empty one, to that one's number in `heirs` */
    pg_nodes heirs;
};

/* After pg_profile_sort_top. */
void pg_promoter_init(struct pg_promoter *promoter, struct pg_profile *profile);
void pg_promoter_deinit(struct pg_promoter *promoter);

/* Returns the base profile, or NULL if the function has none. */
struct pg_node *pg_promote(struct pg_promoter *promoter, uint32_t name);
