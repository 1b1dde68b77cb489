/* Promotion merges each context of a function that was not inlined into the function's base profile, its node at the
 * top level. All that lies below the context moves with it. Here main inlines the call at line 3, but not that at 5:
 *
 *     before promoting parse                after
 *     main ─┬─ 3: parse ── 7: next          main ── 3: parse ── 7: next
 *           └─ 5: parse ── 7: next          parse ── 7: next
 *
 * The contexts are those of a survey from before the first promotion, and three things can have happened to one since:
 *
 * - It has a new parent, because the tree that it moved into had no such node. It is still the context.
 * - It was added to a node that had samples. It is marked PG_STATE_MERGED, and that node stands for both.
 * - Its samples went to a node that had none. It is left without samples, and remembers where they went. */
#pragma once

#include "profgen/preinline/survey.h"
#include "profile/count_changes.h"

/* Kept in a node's attributes while the pre-inliner runs. */
enum {
    PG_STATE_INLINED = 0x100,
    PG_STATE_MERGED = 0x200,
    PG_STATE_RETIRED = 0x400, /* its counts went to another node, or were entered as dropped */
};

/* One thread's state for promotion. */
struct pg_promoter {
    struct pg_profile *part; /* the thread's part of the profile; see profgen/parts.h */
    struct pg_count_changes changes;
};

/* Enters the node's counts as dropped, unless it is retired already. */
void pg_retire_node(struct pg_node *node, struct pg_count_changes *changes);

/* Promotes the contexts of a function, except those marked PG_STATE_INLINED. Returns the function's node at the top
 * level, or NULL if it has none.
 *
 * Two threads may promote two functions at once if no context holds both. So that they never write to the same list, a
 * new node of the top level is not attached to the root yet, and a promoted node leaves behind a placeholder among its
 * parent's children. Call pg_profile_attach_top and pg_remove_placeholders after the last promotion. */
struct pg_node *pg_promote(struct pg_profile *profile, struct pg_promoter *promoter, const struct pg_context_list *list,
                           const struct pg_context_survey *survey, uint32_t name);

/* Removes the placeholders from the node's own children. A placeholder has no name, no samples and no children. */
void pg_remove_placeholders(struct pg_node *node);
