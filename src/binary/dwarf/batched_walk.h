/* A walk that reads several entries ahead, and fetches the memory that their names and ranges will take. Each name lies
 * behind two or three links that miss the CPU's caches, and this way the misses of many entries overlap. */
#pragma once

#include "binary/dwarf/identity.h"
#include "binary/dwarf/walk.h"

struct pg_walked_entry {
    struct pg_entry entry;
    uint32_t depth, shallowest; /* as in pg_walk */
};

enum { PG_WALK_BATCH = 32 };

struct pg_batched_walk {
    struct pg_walk walk;
    const struct pg_identity_cache *cache;
    size_t next, count;
    struct pg_walked_entry batch[PG_WALK_BATCH];
};

/* Nothing is fetched for the identities that the cache holds. It may be NULL. */
static inline void pg_batched_walk_init(struct pg_batched_walk *batched, struct pg_walk walk,
                                        const struct pg_identity_cache *cache)
{
    batched->walk = walk;
    batched->cache = cache;
    batched->next = batched->count = 0;
}

/* NULL where pg_walk_next is false. The entry is valid until the next call. */
const struct pg_walked_entry *pg_batched_walk_next(struct pg_batched_walk *batched);
