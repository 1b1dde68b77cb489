/* Which unit describes each part of the code. */
#pragma once

#include "binary/dwarf/aranges.h"
#include "binary/dwarf/compile_unit.h"

struct pg_unit_range {
    struct pg_range range;
    uint32_t unit; /* an index into the compile units */
};

typedef PG_VEC(struct pg_unit_range) pg_unit_ranges;

/* Units overlap where each has a copy of an inline function, and the linker has pointed them all to the one copy that
 * it kept. The code then belongs to the range that starts first or, if the starts are equal, to the first unit. */
struct pg_unit_map {
    pg_unit_ranges visible; /* rising, without overlaps */
    pg_unit_ranges hidden;  /* by start; the whole of each range that lost some of its code to another */
};

/* Fills a zeroed map. The units are in the order of the file. Those without a set in the index must have been found. */
struct pg_error *pg_unit_map_build(struct pg_unit_map *map, const struct pg_aranges *aranges,
                                   struct pg_compile_unit *units, size_t count, unsigned threads);
void pg_unit_map_deinit(struct pg_unit_map *map);

/* The index of the first visible range that ends after pc. */
size_t pg_unit_map_from(const struct pg_unit_map *map, uint32_t pc);

/* The visible range that holds pc, or NULL, for pcs that rise from call to call. *place keeps the place between the
 * calls; it starts at 0, or at what pg_unit_map_from gives. */
static inline const struct pg_unit_range *pg_unit_map_advance(const struct pg_unit_map *map, size_t *place, uint32_t pc)
{
    const struct pg_unit_range *ranges = map->visible.items;
    while (*place < map->visible.count && ranges[*place].range.end <= pc)
        ++*place;
    return *place < map->visible.count && ranges[*place].range.start <= pc ? &ranges[*place] : NULL;
}
