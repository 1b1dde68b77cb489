#include "binary/dwarf/ranges.h"

struct range_list {
    const struct pg_dwarf_unit *unit;
    struct pg_text text;
    uint64_t base;
    bool base_dropped, keeps_empty;
    pg_ranges *found;
};

static void add(struct range_list *list, uint64_t start, uint64_t end)
{
    struct pg_range range = pg_text_debug_range(list->text, start, end);
    if (range.start < range.end)
        pg_vec_push(list->found, range);
    else if (list->keeps_empty && start == end && (range.start = pg_text_debug_pc(list->text, start)) != PG_EXTERNAL)
        pg_vec_push(list->found, (struct pg_range){range.start, range.start});
}

static void set_base(struct range_list *list, uint64_t address)
{
    list->base = address;
    list->base_dropped = address >= UINT64_MAX - 1 || (address <= 1 && list->unit->format.version >= 5);
}

static void add_from_base(struct range_list *list, uint64_t start, uint64_t end)
{
    if (!list->base_dropped)
        add(list, list->base + start, list->base + end);
}

static struct pg_error *read_pairs(struct range_list *list, uint64_t offset)
{
    const struct pg_dwarf_unit *unit = list->unit;
    struct pg_cursor in = pg_cursor_at(unit->file->sections.ranges, unit->ranges_base + offset);
    for (;;) {
        uint64_t start = pg_cursor_fixed(&in, unit->format.address_size),
                 end = pg_cursor_fixed(&in, unit->format.address_size);
        if (in.failed)
            return pg_dwarf_damaged(&unit->file->sections, ".debug_ranges", offset);
        if (!start && !end)
            return NULL;
        if (start == (unit->format.address_size == 8 ? UINT64_MAX : UINT32_MAX))
            set_base(list, end);
        else
            add_from_base(list, start, end);
    }
}

static uint64_t read_address(const struct range_list *list, struct pg_cursor *in, bool indexed)
{
    uint64_t address;
    if (!indexed)
        return pg_cursor_fixed(in, list->unit->format.address_size);
    if (!pg_dwarf_unit_address(list->unit, pg_cursor_uleb(in), &address))
        pg_cursor_fail(in);
    return address;
}

static struct pg_error *read_list(struct range_list *list, uint64_t offset)
{
    struct pg_cursor in = pg_cursor_at(list->unit->file->sections.rnglists, offset);
    for (uint8_t kind; (kind = pg_cursor_u8(&in)) != DW_RLE_end_of_list;) {
        uint64_t start =
            kind == DW_RLE_offset_pair ? pg_cursor_uleb(&in) : read_address(list, &in, kind < DW_RLE_offset_pair);
        switch (kind) {
        case DW_RLE_base_addressx:
        case DW_RLE_base_address: set_base(list, start); break;
        case DW_RLE_startx_endx:
        case DW_RLE_start_end: add(list, start, read_address(list, &in, kind == DW_RLE_startx_endx)); break;
        case DW_RLE_startx_length:
        case DW_RLE_start_length: add(list, start, start + pg_cursor_uleb(&in)); break;
        case DW_RLE_offset_pair: add_from_base(list, start, pg_cursor_uleb(&in)); break;
        default: pg_cursor_fail(&in);
        }
    }
    return in.failed ? pg_dwarf_damaged(&list->unit->file->sections, ".debug_rnglists", offset) : NULL;
}

static struct pg_error *read_ranges(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_text text,
                                    bool keeps_empty, pg_ranges *ret)
{
    struct range_list list = {unit, text, unit->base_address, false, keeps_empty, ret};
    ret->count = 0;
    if (pg_entry_has(entry, PG_AT_LOW_PC) && pg_entry_has(entry, PG_AT_HIGH_PC)) {
        uint64_t start, end = entry->values[PG_AT_HIGH_PC];
        bool absolute = pg_form_is_address(entry->forms[PG_AT_HIGH_PC]);
        if (!pg_entry_address(unit, entry, PG_AT_LOW_PC, &start) ||
            (absolute && !pg_entry_address(unit, entry, PG_AT_HIGH_PC, &end)))
            return pg_dwarf_unit_damaged(unit, entry->offset);
        add(&list, start, absolute ? end : start + end);
        return NULL;
    }
    if (!pg_entry_has(entry, PG_AT_RANGES))
        return NULL;

    uint64_t offset = entry->values[PG_AT_RANGES];
    if (unit->format.version < 5)
        return read_pairs(&list, offset);
    if (entry->forms[PG_AT_RANGES] == DW_FORM_rnglistx) {
        struct pg_cursor in =
            pg_cursor_at(unit->file->sections.rnglists, unit->rnglists_base + offset * unit->format.offset_size);
        offset = unit->rnglists_base + pg_cursor_fixed(&in, unit->format.offset_size);
        if (in.failed)
            return pg_dwarf_damaged(&unit->file->sections, ".debug_rnglists", unit->rnglists_base);
    }
    return read_list(&list, offset);
}

struct pg_error *pg_entry_ranges(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_text text,
                                 pg_ranges *ret)
{
    return read_ranges(unit, entry, text, false, ret);
}

struct pg_error *pg_entry_all_ranges(const struct pg_dwarf_unit *unit, const struct pg_entry *entry,
                                     struct pg_text text, pg_ranges *ret)
{
    return read_ranges(unit, entry, text, true, ret);
}
