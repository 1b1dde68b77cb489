#include "binary/dwarf/unit_map.h"

#include "base/sort.h"
#include "base/threads.h"
#include "binary/dwarf/ranges.h"

enum { ARANGES_VERSION = 2, UNITS_PER_SLICE = 64 };

/* Reads one unit's set of .debug_aranges, and moves `section` past it. False if it is damaged. */
static bool read_aranges_set(const struct pg_dwarf *file, struct pg_text text, struct pg_cursor *section,
                             pg_unit_ranges *ret, bool *listed)
{
    struct pg_cursor in = pg_cursor_at((struct pg_str){section->at, pg_cursor_left(section)}, 0);
    uint8_t offset_size = pg_dwarf_enter(&in);
    section->at = in.end;
    uint16_t version = pg_cursor_u16(&in);
    uint64_t offset = pg_cursor_fixed(&in, offset_size);
    size_t address_size = pg_cursor_u8(&in), segment_size = pg_cursor_u8(&in);
    const struct pg_dwarf_unit *unit = pg_dwarf_unit_from(file, offset);
    if (version != ARANGES_VERSION || !unit || unit->offset != offset || address_size != unit->format.address_size ||
        segment_size)
        return false;

    /* A pair of zeros ends the set, but a linker leaves such pairs for dropped code too, so only the last counts. */
    pg_cursor_skip(&in, -pg_cursor_offset(&in) & (2 * address_size - 1));
    uint32_t index = (uint32_t)(unit - file->units.items);
    bool ended = false;
    while (pg_cursor_left(&in)) {
        uint64_t start = pg_cursor_fixed(&in, address_size), size = pg_cursor_fixed(&in, address_size);
        struct pg_range range = pg_text_debug_range(text, start, start + size);
        ended = !start && !size;
        if (range.start < range.end) {
            pg_vec_push(ret, (struct pg_unit_range){range, index});
            listed[index] = true;
        }
    }
    return ended && !in.failed;
}

/* .debug_aranges is an index of the code that each unit covers. GCC always writes it, and clang with -gdwarf-aranges.
 * Replaces the contents of `ret` with the ranges that the section lists, and sets `listed` for each unit that has one.
 * The units state the same ranges themselves, so a section that is damaged counts as absent. */
static void read_aranges(const struct pg_dwarf *file, struct pg_text text, pg_unit_ranges *ret, bool *listed)
{
    ret->count = 0;
    for (struct pg_cursor in = pg_cursor_at(file->sections.aranges, 0); !pg_dwarf_only_padding_left(&in);) {
        if (!read_aranges_set(file, text, &in, ret, listed)) {
            ret->count = 0;
            memset(listed, 0, file->units.count * sizeof *listed);
            return;
        }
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

struct pg_error *pg_unit_map_build(struct pg_unit_map *map, const struct pg_dwarf *file, struct pg_compile_unit *units,
                                   struct pg_text text, unsigned threads)
{
    PG_AUTO_FREE bool *listed = pg_alloc(file->units.count, sizeof *listed);
    read_aranges(file, text, &map->visible, listed);
    PG_CLEANUP(unlisted_deinit) struct unlisted unlisted = {.units = units, .listed = listed};
    pg_vec_extend(&unlisted.by_slice, file->units.count / UNITS_PER_SLICE + 1);
    PG_TRY(pg_parallel_slices(threads, file->units.count, UNITS_PER_SLICE, read_unlisted, &unlisted));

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
