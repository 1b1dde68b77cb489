#include "binary/dwarf/unit_map.h"

#include "base/sort.h"
#include "base/threads.h"
#include "binary/dwarf/ranges.h"

enum { UNITS_PER_SLICE = 64 };

/* Replaces the contents of `ret` with the ranges that the index lists, and sets `listed` for each unit that it speaks
 * for. An index that does not fit the units counts as absent. */
static void take_aranges(const struct pg_aranges *aranges, const struct pg_compile_unit *units, size_t count,
                         pg_unit_ranges *ret, bool *listed)
{
    ret->count = 0;
    PG_EACH (set, &aranges->sets) {
        size_t at;
        PG_PARTITION(at, count, units[at].offset < set->unit_offset);
        if (at == count || units[at].offset != set->unit_offset ||
            (units[at].unit && units[at].unit->format.address_size != set->address_size)) {
            ret->count = 0;
            memset(listed, 0, count * sizeof *listed);
            return;
        }
        listed[at] |= set->range_count || !units[at].unit;
        for (size_t i = 0; i < set->range_count; i++)
            pg_vec_push(ret, (struct pg_unit_range){aranges->ranges.items[set->first_range + i], (uint32_t)at});
    }
}

/* The ranges of the units that .debug_aranges does not list. */
struct unlisted {
    struct pg_compile_unit *units;
    const bool *listed;
    PG_VEC(pg_unit_ranges) by_slice;
};

static void unlisted_deinit(struct unlisted *unlisted)
{
    PG_EACH (ranges, &unlisted->by_slice)
        free(ranges->items);
    free(unlisted->by_slice.items);
}

static bool may_have_functions(const struct pg_abbrevs *abbrevs)
{
    PG_EACH (abbrev, &abbrevs->all)
        if (abbrev->kinds & PG_ENTRY_FUNCTION)
            return true;
    return abbrevs->damaged;
}

/* A unit need not state its ranges; then they are those of its functions. */
static struct pg_error *ranges_of_unit(struct pg_compile_unit *unit, pg_ranges *ret)
{
    const struct pg_entry *root = &unit->unit->root;
    PG_TRY(pg_dwarf_unit_open(unit->unit));
    PG_TRY(pg_entry_ranges(unit->unit, root, unit->setting->text, ret));
    if (root->tag != DW_TAG_compile_unit || pg_entry_has(root, PG_AT_RANGES) || pg_entry_has(root, PG_AT_HIGH_PC))
        return NULL;
    /* clang always states them. With ThinLTO it adds many units that only hold what was inlined from elsewhere. */
    struct pg_str producer;
    PG_TRY(pg_entry_string(unit->unit, root, PG_AT_PRODUCER, &producer));
    if (unit->unit->shares_abbrevs && pg_str_find(producer, "clang"))
        return NULL;
    PG_TRY(pg_dwarf_unit_load(unit->unit));
    if (!may_have_functions(pg_dwarf_unit_abbrevs(unit->unit)))
        return NULL;
    PG_TRY(pg_compile_unit_index(unit));
    PG_EACH (subprogram, &unit->subprograms)
        pg_vec_push(ret, subprogram->range);
    return NULL;
}

static struct pg_error *read_unlisted(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    struct unlisted *unlisted = context;
    PG_AUTO_FREE pg_ranges ranges = {0};
    for (size_t i = first; i < end; i++) {
        if (unlisted->listed[i])
            continue;
        const struct pg_dwarf_unit *unit = unlisted->units[i].unit;
        PG_TRY(ranges_of_unit(&unlisted->units[i], &ranges));
        pg_mapped_file_note_read(unit->file->sections.mapping, PG_MIN(unit->end - unit->offset, PG_FAULT_AROUND_SIZE));
        PG_EACH (range, &ranges)
            pg_vec_push(&unlisted->by_slice.items[first / UNITS_PER_SLICE],
                        (struct pg_unit_range){*range, (uint32_t)i});
    }
    return NULL;
}

static void add_for_sorting(pg_keyeds *order, const pg_unit_ranges *ranges)
{
    PG_EACH (item, ranges)
        pg_vec_push(order, (struct pg_keyed){pg_pack(item->range.start, item->unit), item->range.end});
}

struct pg_error *pg_unit_map_build(struct pg_unit_map *map, const struct pg_aranges *aranges,
                                   struct pg_compile_unit *units, size_t count, unsigned threads)
{
    PG_AUTO_FREE bool *listed = pg_alloc(count, sizeof *listed);
    take_aranges(aranges, units, count, &map->visible, listed);
    PG_CLEANUP(unlisted_deinit) struct unlisted unlisted = {.units = units, .listed = listed};
    pg_vec_extend(&unlisted.by_slice, count / UNITS_PER_SLICE + 1);
    PG_TRY(pg_parallel_slices(threads, count, UNITS_PER_SLICE, read_unlisted, &unlisted));

    PG_AUTO_FREE pg_keyeds order = {0};
    add_for_sorting(&order, &map->visible);
    PG_EACH (ranges, &unlisted.by_slice)
        add_for_sorting(&order, ranges);
    pg_sort_keyed(order.items, order.count);
    map->visible.count = 0;
    uint32_t covered = 0;
    PG_EACH (item, &order) {
        struct pg_unit_range next = {{(uint32_t)(item->key >> 32), (uint32_t)item->value}, (uint32_t)item->key};
        if (next.range.start < covered) {
            pg_vec_push(&map->hidden, next);
            next.range.start = covered;
        }
        if (next.range.start < next.range.end) {
            pg_vec_push(&map->visible, next);
            covered = next.range.end;
        }
    }
    return NULL;
}

void pg_unit_map_deinit(struct pg_unit_map *map)
{
    free(map->visible.items);
    free(map->hidden.items);
}

size_t pg_unit_map_from(const struct pg_unit_map *map, uint32_t pc)
{
    size_t at;
    PG_PARTITION(at, map->visible.count, map->visible.items[at].range.end <= pc);
    return at;
}
