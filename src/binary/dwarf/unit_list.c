/* Listing the units of a file; unit.h declares these functions. */
#include "binary/dwarf/unit.h"

#include "base/lock.h"

enum { LONGEST_HEADER = 40 };

static bool read_header(struct pg_dwarf_unit *unit)
{
    struct pg_dwarf_format *format = &unit->format;
    struct pg_cursor in = pg_cursor_at(unit->file->sections.info, unit->offset);
    format->offset_size = pg_dwarf_enter(&in);
    unit->end = (uint64_t)(in.end - in.start);
    uint16_t version = pg_cursor_u16(&in);
    format->version = (uint8_t)version;
    unit->type = DW_UT_compile;
    if (version >= 5) {
        unit->type = pg_cursor_u8(&in);
        format->address_size = pg_cursor_u8(&in);
    }
    unit->abbrev_offset = pg_cursor_fixed(&in, format->offset_size);
    if (version < 5)
        format->address_size = pg_cursor_u8(&in);
    if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
        unit->dwo_id = pg_cursor_u64(&in);
    if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
        pg_cursor_skip(&in, 8 + format->offset_size);
    unit->first_entry = pg_cursor_offset(&in);
    return !in.failed && version >= 2 && version <= 5 && unit->type >= DW_UT_compile &&
           unit->type <= DW_UT_split_type && (format->address_size == 8 || format->address_size == 4);
}

/* dwz and link-time optimisation give many units one table of abbreviations. */
static void add_unit(struct pg_dwarf *file, const struct pg_dwarf_unit *header)
{
    struct pg_dwarf_unit *unit = pg_arena_copy(&file->arena, header, sizeof *header);
    struct pg_dwarf_format format = unit->format;
    uint32_t sizes = (uint32_t)(format.version << 16 | format.address_size << 8 | format.offset_size), owner;
    pg_vec_reserve(&file->units, file->units.count + 1);
    if (pg_table_find_index(&file->abbrevs_owners, unit->abbrev_offset, sizes, &owner)) {
        unit->abbrevs_owner = file->units.items[owner];
        unit->shares_abbrevs = unit->abbrevs_owner->shares_abbrevs = true;
    } else {
        unit->abbrevs_owner = unit;
        pg_table_put_index(&file->abbrevs_owners, unit->abbrev_offset, sizes, file->units.count);
    }
    pg_vec_push(&file->units, unit);
}

/* Lists the units up to the one that holds the offset. If their bytes are not ready, it stops and gives the size that
 * must be. Otherwise it gives 0. */
static struct pg_error *list_ready_units(struct pg_dwarf *file, uint64_t offset, uint64_t *ret_needed)
{
    const struct pg_dwarf_sections *sections = &file->sections;
    uint64_t ready = sections->info_expander ? pg_expander_ready(sections->info_expander) : sections->info.size;
    PG_HOLD_LOCK(&file->lock);
    while (file->listed_size < sections->info.size && file->listed_size <= offset) {
        struct pg_dwarf_unit unit = {.file = file, .offset = file->listed_size};
        if ((*ret_needed = PG_MIN(unit.offset + LONGEST_HEADER, sections->info.size)) > ready)
            return NULL;
        if (!read_header(&unit))
            return pg_dwarf_unit_damaged(&unit, unit.offset);
        if ((*ret_needed = unit.end) > ready)
            return NULL;
        if (unit.type != DW_UT_type && unit.type != DW_UT_split_type && unit.first_entry < unit.end)
            add_unit(file, &unit);
        pg_mapped_file_note_read(sections->mapping, PG_MIN(unit.end - unit.offset, PG_FAULT_AROUND_SIZE));
        file->listed_size = unit.end;
    }
    file->is_listed = file->listed_size == sections->info.size;
    *ret_needed = 0;
    return NULL;
}

static struct pg_error *list_up_to(struct pg_dwarf *file, uint64_t offset)
{
    uint64_t needed = 0;
    do {
        PG_TRY(pg_dwarf_expand_info(&file->sections, needed, 1));
        PG_TRY(list_ready_units(file, offset, &needed));
    } while (needed);
    return NULL;
}

struct pg_error *pg_dwarf_list_units(struct pg_dwarf *file, unsigned threads)
{
    PG_TRY(pg_dwarf_expand_info(&file->sections, UINT64_MAX, threads));
    return list_up_to(file, UINT64_MAX);
}

static struct pg_dwarf_unit *find_listed(const struct pg_dwarf *file, uint64_t offset)
{
    size_t at;
    PG_PARTITION(at, file->units.count, file->units.items[at]->end <= offset);
    return at < file->units.count && file->units.items[at]->offset <= offset ? file->units.items[at] : NULL;
}

struct pg_error *pg_dwarf_unit_at(struct pg_dwarf *file, uint64_t offset, struct pg_dwarf_unit **ret)
{
    if (file->is_listed) {
        *ret = find_listed(file, offset);
        return NULL;
    }
    PG_TRY(list_up_to(file, offset));
    PG_HOLD_LOCK(&file->lock);
    *ret = find_listed(file, offset);
    return NULL;
}

void pg_dwarf_deinit(struct pg_dwarf *file)
{
    PG_EACH (unit, &file->units) {
        pg_once_deinit(&(*unit)->opening);
        pg_once_deinit(&(*unit)->loading);
        pg_abbrevs_deinit(&(*unit)->abbrevs);
    }
    free((void *)file->units.items);
    pg_table_deinit(&file->abbrevs_owners);
    pg_arena_deinit(&file->arena);
    *file = (struct pg_dwarf){.sections = file->sections, .shared = file->shared};
}
