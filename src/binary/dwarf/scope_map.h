/* Which scope the code at each offset of a body belongs to.
 *
 * Scopes are added in the order of the file, so outer ones come first, and each range of a scope cuts a segment out of
 * those that are there. Take a function 0 of 100 bytes, which inlines 1 at [10, 60), which inlines 2 at [20, 30):
 *
 *     after 0:  [0, 100) 0
 *     after 1:  [0, 10) 0   [10, 60) 1                             [60, 100) 0
 *     after 2:  [0, 10) 0   [10, 20) 1   [20, 30) 2   [30, 60) 1   [60, 100) 0
 *
 * GCC's scopes do not always nest like this. A range then cuts only the segment in which it starts, and leaves the
 * later ones as they are. That is what LLVM does, and it decides which function gets the samples. So a segment holds
 * up to its end or up to the next segment's start, whichever comes first, and there can be gaps between segments. */
#pragma once

#include "base/vec.h"

struct pg_scope_segment {
    uint32_t end, scope;
};

/* A zeroed map is ready for pg_scope_map_reset. There is always a segment at offset 0. */
struct pg_scope_map {
    uint32_t size;
    pg_u64s starts;                           /* a bit for each offset at which a segment starts */
    PG_VEC(struct pg_scope_segment) by_start; /* set only at those offsets */
};

/* Gives all of `size` bytes, which is not 0, to scope 0. The map's memory is reused. */
void pg_scope_map_reset(struct pg_scope_map *map, uint32_t size);
void pg_scope_map_deinit(struct pg_scope_map *map);

/* `start` is below the map's size. The segment may end beyond that. */
void pg_scope_map_add(struct pg_scope_map *map, uint32_t start, struct pg_scope_segment segment);

/* The first start after `offset`, or the map's size if there is none. */
uint32_t pg_scope_map_next_start(const struct pg_scope_map *map, uint32_t offset);
