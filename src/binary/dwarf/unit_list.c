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

/* Returns when all bytes of the unit at the offset are ready. */
static struct pg_error *read_unit(struct pg_dwarf *file, uint64_t offset, struct pg_dwarf_unit *ret)
{
    *ret = (struct pg_dwarf_unit){.file = file, .offset = offset};
    PG_TRY(pg_dwarf_expand_info(&file->sections, offset + LONGEST_HEADER, 1));
    return read_header(ret) ? pg_dwarf_expand_info(&file->sections, ret->end, 1) : pg_dwarf_unit_damaged(ret, offset);
}

struct pg_error *pg_dwarf_unit_read_alone(struct pg_dwarf *file, uint64_t offset, struct pg_dwarf_unit **ret)
{
    struct pg_dwarf_unit header;
    PG_TRY(read_unit(file, offset, &header));
    PG_HOLD_LOCK(&file->lock);
    pg_vec_reserve(&file->lone_units, file->lone_units.count + 1);
    *ret = pg_arena_copy(&file->arena, &header, sizeof header);
    (*ret)->abbrevs_owner = *ret;
    pg_vec_push(&file->lone_units, *ret);
    return NULL;
}

/* Lists the units up to the one that holds the offset. */
static struct pg_error *list_up_to(struct pg_dwarf *file, uint64_t offset)
{
    const struct pg_dwarf_sections *sections = &file->sections;
    PG_TRY(pg_dwarf_expand_info(sections, offset, 1));
    PG_HOLD_LOCK(&file->lock);
    while (file->listed_size < sections->info.size && file->listed_size <= offset) {
        struct pg_dwarf_unit unit;
        PG_TRY(read_unit(file, file->listed_size, &unit));
        if (unit.type != DW_UT_type && unit.type != DW_UT_split_type && unit.first_entry < unit.end)
            add_unit(file, &unit);
        pg_mapped_file_note_read(sections->mapping, PG_MIN(unit.end - unit.offset, PG_FAULT_AROUND_SIZE));
        file->listed_size = unit.end;
    }
    file->is_listed = file->listed_size == sections->info.size;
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

static void deinit_units(pg_dwarf_units *units)
{
    PG_EACH (unit, units) {
        pg_once_deinit(&(*unit)->opening);
        pg_once_deinit(&(*unit)->loading);
        pg_abbrevs_deinit(&(*unit)->abbrevs);
    }
    free((void *)units->items);
}

void pg_dwarf_deinit(struct pg_dwarf *file)
{
    deinit_units(&file->units);
    deinit_units(&file->lone_units);
    pg_table_deinit(&file->abbrevs_owners);
    pg_arena_deinit(&file->arena);
    *file = (struct pg_dwarf){.sections = file->sections, .shared = file->shared};
}
