/* Lets several threads change different nodes of one profile.
 *
 * The functions of profile/profile.h take a profile for two things: its arena, when a list grows, and the GUIDs of its
 * names. A part is a stand-in that has an arena of its own and borrows the names. A thread passes its part wherever
 * those functions want the profile, and never uses it for the root or the top level. */
#pragma once

#include "base/threads.h"
#include "profile/profile.h"

struct pg_profile_part {
    PG_OWN_CACHE_LINES;
    struct pg_profile stand_in;
};

struct pg_profile_parts {
    struct pg_profile *whole;
    struct pg_profile_part *items;
    size_t count;
};

/* Makes a part for each worker. No name may be added to the profile until they are released. */
void pg_profile_parts_init(struct pg_profile_parts *parts, struct pg_profile *whole, unsigned threads);

/* Hands the parts' memory, with the nodes and lists in it, to the whole profile. Accepts a zeroed struct. */
void pg_profile_parts_deinit(struct pg_profile_parts *parts);

static inline struct pg_profile *pg_profile_part(const struct pg_profile_parts *parts, unsigned worker)
{
    return &parts->items[worker].stand_in;
}

/* A node without samples, which has no parent yet. */
static inline struct pg_node *pg_node_create(struct pg_profile *part, uint32_t name)
{
    struct pg_node *node = pg_arena_alloc(&part->arena, sizeof *node);
    node->name = name;
    return node;
}

/* `nodes` has an entry for each name. Puts those that are not NULL, and not there yet, at the top level. */
void pg_profile_attach_top(struct pg_profile *profile, struct pg_node *const *nodes, size_t count);
