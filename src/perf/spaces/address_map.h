/* An address map holds mapped ranges that do not overlap. Copies of a map share their memory, so a fork or a snapshot
 * costs nothing, and a later change costs time and memory in the logarithm of the map's size. */
#pragma once

#include "base/arena.h"
#include "perf/samples.h"

struct pg_mapped_range {
    struct pg_image image;
    uint32_t owner; /* the number of the program that mapped it */
    bool wanted;    /* by the sink */
    bool contested; /* another running program has something else at these addresses */
    bool anonymous;
};

/* A zeroed map is empty. */
struct pg_address_map {
    struct pg_address_map_node *root;
    size_t size;    /* the number of ranges */
    uint64_t stamp; /* nodes with this stamp belong to no copy, and may change in place */
};

/* The memory of any number of maps. Zero it to begin with, and release its arena after the last use of the maps. */
struct pg_address_map_pool {
    struct pg_arena arena;
    struct pg_address_map_node *unused;
    uint64_t serial;
};

/* Both replace what the range overlaps, and keep the other parts of ranges that it overlaps partly. The range may not
 * be empty or wrap around. */
void pg_address_map_put(struct pg_address_map_pool *pool, struct pg_address_map *map,
                        const struct pg_mapped_range *range);
void pg_address_map_erase(struct pg_address_map_pool *pool, struct pg_address_map *map, uint64_t start, uint64_t size);

/* No later change to either map affects the other, so other threads may read the copy meanwhile. Two copies that have
 * the same root have the same contents. */
static inline struct pg_address_map pg_address_map_copy(struct pg_address_map *map)
{
    map->stamp = 0;
    return *map;
}

/* The first range that ends after the address, or NULL. */
const struct pg_mapped_range *pg_address_map_from(struct pg_address_map map, uint64_t address);

/* The first range that overlaps the given one, or NULL. */
static inline const struct pg_mapped_range *pg_address_map_find(struct pg_address_map map, uint64_t start,
                                                                uint64_t size)
{
    const struct pg_mapped_range *range = pg_address_map_from(map, start);
    return range && (range->image.start <= start || range->image.start - start < size) ? range : NULL;
}

/* The addresses from `first` to `last`, both included. */
struct pg_address_bounds {
    uint64_t first, last;
};

/* The range that holds the address, or NULL. Narrows *bounds, which hold the address, to those with the same answer. */
const struct pg_mapped_range *pg_address_map_at(struct pg_address_map map, uint64_t address,
                                                struct pg_address_bounds *bounds);

static inline uint64_t pg_mapped_range_end(const struct pg_mapped_range *range)
{
    return range->image.start + range->image.size;
}
