/* A cache of a fixed size from 96-bit keys to 32-bit values, which any number of threads may read and write without a
 * lock. Each key has one slot, so an entry lasts until another key takes that slot. */
#pragma once

#include <stdatomic.h>

#include "base/table.h"

/* The two words are written one after the other. `check` depends on both the key and `content`, so that the halves of
 * two different entries do not pass for one. */
struct pg_shared_cache_slot {
    _Atomic(uint64_t) check, content;
};

struct pg_shared_cache {
    struct pg_shared_cache_slot *slots;
    unsigned shift; /* from a hash to a slot */
};

/* The cache gets at least `slots` slots. */
void pg_shared_cache_init(struct pg_shared_cache *cache, size_t slots);

/* Accepts a zeroed cache. */
void pg_shared_cache_deinit(struct pg_shared_cache *cache);

static inline uint64_t pg_shared_cache_hash(uint64_t wide)
{
    return ~wide * 0x9e3779b97f4a7c15;
}

static inline void pg_shared_cache_prefetch(const struct pg_shared_cache *cache, uint64_t wide)
{
    __builtin_prefetch(&cache->slots[pg_shared_cache_hash(wide) >> cache->shift]);
}

/* Returns false if the key is absent. Otherwise all that was written before the value was put is visible. */
static inline bool pg_shared_cache_get(const struct pg_shared_cache *cache, uint64_t wide, uint32_t narrow,
                                       uint32_t *ret)
{
    uint64_t hash = pg_shared_cache_hash(wide);
    struct pg_shared_cache_slot *slot = &cache->slots[hash >> cache->shift];
    uint64_t content = atomic_load_explicit(&slot->content, memory_order_acquire);
    *ret = (uint32_t)content;
    return content >> 32 == narrow && atomic_load_explicit(&slot->check, memory_order_relaxed) == (hash ^ content);
}

/* `wide` may not be UINT64_MAX, which an empty slot holds. */
static inline void pg_shared_cache_put(const struct pg_shared_cache *cache, uint64_t wide, uint32_t narrow,
                                       uint32_t value)
{
    uint64_t hash = pg_shared_cache_hash(wide), content = pg_pack(narrow, value);
    struct pg_shared_cache_slot *slot = &cache->slots[hash >> cache->shift];
    atomic_store_explicit(&slot->check, hash ^ content, memory_order_relaxed);
    atomic_store_explicit(&slot->content, content, memory_order_release);
}
