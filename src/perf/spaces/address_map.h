/* Sets of address ranges that do not overlap. Copies share their memory, so a fork or a snapshot costs nothing. */
#pragma once

#include "base/arena.h"
#include "perf/samples.h"

struct pg_mapped_range {
    struct pg_image image;
    uint32_t owner; /* the program, as numbered by its user, that mapped it */
    bool wanted, contested, anonymous;
};

/* A zeroed set is empty. */
struct pg_address_map {
    struct pg_address_map_node *root;
    uint64_t stamp; /* nodes with this stamp belong to no copy, and may change in place */
};

/* The memory of any number of sets. */
struct pg_address_map_pool {
    struct pg_arena arena;
    struct pg_address_map_node *unused;
    uint64_t serial;
};

/* Both replace what the range overlaps. It may not be empty or wrap around. */
void pg_address_map_put(struct pg_address_map_pool *pool, struct pg_address_map *map,
                        const struct pg_mapped_range *range);
void pg_address_map_erase(struct pg_address_map_pool *pool, struct pg_address_map *map, uint64_t start, uint64_t size);

static inline struct pg_address_map pg_address_map_copy(struct pg_address_map *map)
{
    map->stamp = 0;
    return *map;
}

/* The first range that ends after the address, or NULL. */
const struct pg_mapped_range *pg_address_map_from(struct pg_address_map map, uint64_t address);

/* The first range that overlaps the range, or NULL. */
static inline const struct pg_mapped_range *pg_address_map_find(struct pg_address_map map, uint64_t start,
                                                                uint64_t size)
{
    const struct pg_mapped_range *range = pg_address_map_from(map, start);
    return range && (range->image.start <= start || range->image.start - start < size) ? range : NULL;
}

static inline uint64_t pg_mapped_range_end(const struct pg_mapped_range *range)
{
    return range->image.start + range->image.size;
}
