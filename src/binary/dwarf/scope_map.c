#include "binary/dwarf/scope_map.h"

#include "base/assert.h"

static void set_segment(struct pg_scope_map *map, uint32_t start, struct pg_scope_segment segment)
{
    map->starts.items[start / 64] |= UINT64_C(1) << start % 64;
    map->by_start.items[start] = segment;
}

void pg_scope_map_reset(struct pg_scope_map *map, uint32_t size)
{
    PG_ASSERT(size);
    map->size = size;
    map->starts.count = 0;
    pg_vec_extend(&map->starts, size / 64 + 1);
    pg_vec_reserve(&map->by_start, size);
    set_segment(map, 0, (struct pg_scope_segment){size, 0});
}

void pg_scope_map_deinit(struct pg_scope_map *map)
{
    free(map->starts.items);
    free(map->by_start.items);
}

/* The last start at or before `offset`. */
static uint32_t start_up_to(const struct pg_scope_map *map, uint32_t offset)
{
    uint32_t word = offset / 64;
    uint64_t bits = map->starts.items[word] & UINT64_MAX >> (63 - offset % 64);
    while (!bits)
        bits = map->starts.items[--word];
    return 64 * word + 63 - (uint32_t)__builtin_clzll(bits);
}

void pg_scope_map_add(struct pg_scope_map *map, uint32_t start, struct pg_scope_segment segment)
{
    PG_ASSERT(start < map->size && start < segment.end);
    struct pg_scope_segment *outer = &map->by_start.items[start_up_to(map, start)];
    if (segment.end < outer->end && segment.end < map->size)
        set_segment(map, segment.end, *outer);
    outer->end = PG_MIN(outer->end, start);
    set_segment(map, start, segment);
}

uint32_t pg_scope_map_next_start(const struct pg_scope_map *map, uint32_t offset)
{
    uint32_t word = offset / 64;
    uint64_t bits = map->starts.items[word] & UINT64_MAX << offset % 64 << 1;
    while (!bits && word < map->size / 64)
        bits = map->starts.items[++word];
    return bits ? 64 * word + (uint32_t)__builtin_ctzll(bits) : map->size;
}
