#include "base/shared_cache.h"

#include "base/memory.h"

static size_t size_of(unsigned shift)
{
    return sizeof(struct pg_shared_cache_slot) << (64 - shift);
}

void pg_shared_cache_init(struct pg_shared_cache *cache, size_t slots)
{
    unsigned bits = 1;
    while ((size_t)1 << bits < slots)
        bits++;
    *cache = (struct pg_shared_cache){pg_dense_alloc(size_of(64 - bits)), 64 - bits};
}

void pg_shared_cache_deinit(struct pg_shared_cache *cache)
{
    if (cache->slots)
        pg_dense_free(cache->slots, size_of(cache->shift));
    *cache = (struct pg_shared_cache){0};
}
