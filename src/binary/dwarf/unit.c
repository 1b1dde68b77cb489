#include "binary/dwarf/unit.h"

static void read_abbrevs(const struct pg_dwarf_unit *unit, uint64_t only_code, struct pg_abbrevs *ret)
{
    pg_abbrevs_read(ret, pg_cursor_at(unit->file->sections.abbrev, unit->abbrev_offset), unit->format, only_code);
}

static struct pg_error *read_own_abbrevs(void *context)
{
    struct pg_dwarf_unit *owner = context;
    read_abbrevs(owner, 0, &owner->abbrevs);
    return NULL;
}

static struct pg_error *load_abbrevs(const struct pg_dwarf_unit *unit)
{
    return pg_once_run(&unit->abbrevs_owner->loading, read_own_abbrevs, unit->abbrevs_owner);
}

/* Most units that are opened are never loaded, so this reads only the root's abbreviation unless the whole table is
 * there already or will serve other units too. */
static struct pg_error *read_root(struct pg_dwarf_unit *unit)
{
    struct pg_cursor in = pg_dwarf_unit_cursor(unit, unit->first_entry), after_code = in;
    uint64_t code = pg_cursor_uleb(&after_code);
    if (!code && !after_code.failed && pg_dwarf_only_padding_left(&after_code))
        return NULL;
    PG_CLEANUP(pg_abbrevs_deinit) struct pg_abbrevs one = {0};
    bool whole_table = unit->shares_abbrevs || atomic_load(&unit->loading.done);
    if (whole_table)
        PG_TRY(load_abbrevs(unit));
    else
        read_abbrevs(unit, code, &one);
    struct pg_entry *root = &unit->root;
    if (pg_entry_read(whole_table ? pg_dwarf_unit_abbrevs(unit) : &one, unit->format, in, root) &&
        (root->tag == DW_TAG_compile_unit || root->tag == DW_TAG_partial_unit || root->tag == DW_TAG_skeleton_unit ||
         root->tag == DW_TAG_type_unit))
        return NULL;
    return pg_dwarf_unit_damaged(unit, unit->first_entry);
}

static struct pg_error *open_unit(void *context)
{
    struct pg_dwarf_unit *unit = context;
    const struct pg_entry *root = &unit->root;
    PG_TRY(read_root(unit));
    if (unit->type == DW_UT_split_compile) {
        /* A split unit's tables start right after their headers. */
        unit->str_offsets_base = unit->format.offset_size == 8 ? 16 : 8;
        unit->rnglists_base = unit->str_offsets_base + 4;
        return NULL;
    }
    unit->addr_base = pg_entry_number(root, PG_AT_ADDR_BASE);
    unit->str_offsets_base = pg_entry_number(root, PG_AT_STR_OFFSETS_BASE);
    unit->rnglists_base = pg_entry_number(root, PG_AT_RNGLISTS_BASE);
    if (pg_entry_has(root, PG_AT_DWO_ID))
        unit->dwo_id = pg_entry_number(root, PG_AT_DWO_ID);
    if (pg_entry_has(root, PG_AT_LOW_PC) && !pg_entry_address(unit, root, PG_AT_LOW_PC, &unit->base_address))
        return pg_dwarf_unit_damaged(unit, unit->first_entry);
    return NULL;
}

struct pg_error *pg_dwarf_unit_open(struct pg_dwarf_unit *unit)
{
    return pg_once_run(&unit->opening, open_unit, unit);
}

struct pg_error *pg_dwarf_unit_load(struct pg_dwarf_unit *unit)
{
    PG_TRY(load_abbrevs(unit));
    return pg_dwarf_unit_open(unit);
}

bool pg_dwarf_unit_address(const struct pg_dwarf_unit *unit, uint64_t index, uint64_t *ret)
{
    struct pg_cursor in = pg_cursor_at(unit->file->sections.addr, unit->addr_base + index * unit->format.address_size);
    *ret = pg_cursor_fixed(&in, unit->format.address_size);
    return !in.failed;
}

bool pg_entry_address(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, enum pg_attribute attribute,
                      uint64_t *ret)
{
    if (!pg_entry_has(entry, attribute) || !pg_form_is_address(entry->forms[attribute]))
        return false;
    uint64_t value = *ret = entry->values[attribute];
    if (entry->forms[attribute] != PG_FORM_ADDRX_OFFSET)
        return entry->forms[attribute] == DW_FORM_addr || pg_dwarf_unit_address(unit, value, ret);
    bool found = pg_dwarf_unit_address(unit, value >> 32, ret);
    *ret += (uint32_t)value;
    return found;
}

static bool string_at(struct pg_str section, uint64_t offset, struct pg_str *ret)
{
    *ret = pg_str_at(section, offset);
    return offset < section.size && offset + ret->size < section.size;
}

static bool find_string(const struct pg_dwarf_unit *unit, uint8_t form, uint64_t value, struct pg_str *ret)
{
    const struct pg_dwarf *file = unit->file;
    switch (form) {
    case DW_FORM_string: return string_at(file->sections.info, value, ret);
    case DW_FORM_strp: return string_at(file->sections.str, value, ret);
    case DW_FORM_line_strp: return string_at(file->sections.line_str, value, ret);
    case DW_FORM_strp_sup: return file->shared && string_at(file->shared->sections.str, value, ret);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4: {
        uint8_t size = unit->format.offset_size;
        struct pg_cursor in = pg_cursor_at(file->sections.str_offsets, unit->str_offsets_base + value * size);
        value = pg_cursor_fixed(&in, size);
        return !in.failed && string_at(file->sections.str, value, ret);
    }
    default: return false;
    }
}

struct pg_error *pg_entry_string(const struct pg_dwarf_unit *unit, const struct pg_entry *entry,
                                 enum pg_attribute attribute, struct pg_str *ret)
{
    *ret = pg_str_of("");
    if (!pg_entry_has(entry, attribute) || find_string(unit, entry->forms[attribute], entry->values[attribute], ret))
        return NULL;
    return pg_dwarf_unit_damaged(unit, entry->offset);
}
