#include "binary/dwarf/unit.h"

#include <dwarf.h>
#include <inttypes.h>

#include "binary/dwarf/entry.h"

struct pg_error *pg_dwarf_damaged(const struct pg_dwarf *file, const char *section, uint64_t offset)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: damaged or unsupported debug information in %s at byte %" PRIu64
                        "\ncheck the file with llvm-dwarfdump --verify, and build it again",
                        file->path, section, offset);
}

bool pg_dwarf_only_padding_left(const struct pg_cursor *in)
{
    static const char padding[15];
    return pg_cursor_left(in) <= sizeof padding && memcmp(in->at, padding, pg_cursor_left(in)) == 0;
}

struct pg_error *pg_dwarf_sections_load(struct pg_elf *elf, const char *suffix, struct pg_dwarf_sections *ret)
{
    const struct {
        const char *name;
        struct pg_str *bytes;
    } wanted[] = {{"info", &ret->info},         {"abbrev", &ret->abbrev},
                  {"str", &ret->str},           {"str_offsets", &ret->str_offsets},
                  {"line_str", &ret->line_str}, {"line", &ret->line},
                  {"addr", &ret->addr},         {"ranges", &ret->ranges},
                  {"rnglists", &ret->rnglists}};
    for (size_t i = 0; i < PG_LENGTH(wanted); i++) {
        PG_AUTO_FREE char *name = pg_format(".debug_%s%s", wanted[i].name, suffix);
        PG_TRY(pg_elf_contents(elf, name, wanted[i].bytes));
    }
    return NULL;
}

uint8_t pg_dwarf_enter(struct pg_cursor *in)
{
    uint64_t length = pg_cursor_u32(in);
    bool wide = length == UINT32_MAX;
    if (wide)
        length = pg_cursor_u64(in);
    if (length > pg_cursor_left(in))
        pg_cursor_fail(in);
    else
        in->end = in->at + length;
    return wide ? 8 : 4;
}

static bool read_header(struct pg_dwarf_unit *unit)
{
    struct pg_cursor in = pg_cursor_at(unit->file->sections.info, unit->offset);
    unit->offset_size = pg_dwarf_enter(&in);
    unit->end = (uint64_t)(in.end - in.start);
    uint16_t version = pg_cursor_u16(&in);
    unit->version = (uint8_t)version;
    unit->type = DW_UT_compile;
    if (version >= 5) {
        unit->type = pg_cursor_u8(&in);
        unit->address_size = pg_cursor_u8(&in);
    }
    unit->abbrev_offset = pg_cursor_fixed(&in, unit->offset_size);
    if (version < 5)
        unit->address_size = pg_cursor_u8(&in);
    if (unit->type == DW_UT_skeleton || unit->type == DW_UT_split_compile)
        unit->dwo_id = pg_cursor_u64(&in);
    if (unit->type == DW_UT_type || unit->type == DW_UT_split_type)
        pg_cursor_skip(&in, 8 + unit->offset_size);
    unit->first_entry = pg_cursor_offset(&in);
    return !in.failed && version >= 2 && version <= 5 && unit->type >= DW_UT_compile &&
           unit->type <= DW_UT_split_type && (unit->address_size == 8 || unit->address_size == 4);
}

static bool read_bases(struct pg_dwarf_unit *unit)
{
    struct pg_entry root;
    if (!pg_entry_read_root(unit, &root))
        return false;
    if (unit->type == DW_UT_split_compile) {
        /* A split unit's tables start right after their headers. */
        unit->str_offsets_base = unit->offset_size == 8 ? 16 : 8;
        unit->rnglists_base = unit->str_offsets_base + 4;
        return true;
    }
    unit->addr_base = pg_entry_number(&root, PG_AT_ADDR_BASE);
    unit->str_offsets_base = pg_entry_number(&root, PG_AT_STR_OFFSETS_BASE);
    unit->rnglists_base = pg_entry_number(&root, PG_AT_RNGLISTS_BASE);
    if (pg_entry_has(&root, PG_AT_DWO_ID))
        unit->dwo_id = pg_entry_number(&root, PG_AT_DWO_ID);
    return !pg_entry_has(&root, PG_AT_LOW_PC) || pg_entry_address(unit, &root, PG_AT_LOW_PC, &unit->base_address);
}

struct pg_error *pg_dwarf_read_units(struct pg_dwarf *file)
{
    for (uint64_t offset = 0; offset < file->sections.info.size;) {
        struct pg_dwarf_unit unit = {.file = file, .offset = offset};
        if (!read_header(&unit))
            return pg_dwarf_damaged(file, ".debug_info", offset);
        bool wanted = unit.type != DW_UT_type && unit.type != DW_UT_split_type && unit.first_entry < unit.end;
        if (wanted && !read_bases(&unit))
            return pg_dwarf_damaged(file, ".debug_info", unit.first_entry);
        if (wanted)
            pg_vec_append(&file->units, &unit, 1);
        offset = unit.end;
    }
    return NULL;
}

void pg_dwarf_deinit(struct pg_dwarf *file)
{
    PG_EACH (unit, &file->units)
        pg_abbrevs_destroy(unit->abbrevs);
    free(file->units.items);
}

struct pg_dwarf_unit *pg_dwarf_unit_at(const struct pg_dwarf *file, uint64_t offset)
{
    size_t at;
    PG_PARTITION(at, file->units.count, file->units.items[at].end <= offset);
    return at < file->units.count && file->units.items[at].first_entry <= offset ? &file->units.items[at] : NULL;
}
