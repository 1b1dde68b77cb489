#include "binary/dwarf/entry.h"

#include <dwarf.h>

enum { FORM_LLVM_ADDRX_OFFSET = 0x2001, MAX_REFERENCES = 16 };

/* An inline string yields its offset, and a block nothing. */
static inline uint64_t read_varying(const struct pg_dwarf_unit *unit, struct pg_cursor *in, uint16_t *form)
{
    uint64_t value = 0;
    if (*form == DW_FORM_indirect) {
        *form = (uint16_t)pg_cursor_uleb(in);
        int8_t size = pg_form_size(unit, *form);
        if (size != PG_SIZE_VARIES)
            return pg_cursor_fixed(in, (size_t)size);
    }
    switch (*form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index: return pg_cursor_uleb(in);
    case DW_FORM_sdata: return pg_cursor_sleb(in);
    case DW_FORM_exprloc:
    case DW_FORM_block: pg_cursor_skip(in, pg_cursor_uleb(in)); break;
    case DW_FORM_block1: pg_cursor_skip(in, pg_cursor_u8(in)); break;
    case DW_FORM_block2: pg_cursor_skip(in, pg_cursor_u16(in)); break;
    case DW_FORM_block4: pg_cursor_skip(in, pg_cursor_u32(in)); break;
    case DW_FORM_data16: pg_cursor_skip(in, 16); break;
    case DW_FORM_string:
        value = pg_cursor_offset(in);
        pg_cursor_string(in);
        break;
    case FORM_LLVM_ADDRX_OFFSET:
        value = pg_cursor_uleb(in) << 32;
        value |= pg_cursor_u32(in);
        break;
    default: pg_cursor_fail(in);
    }
    return value;
}

static void read_fields(const struct pg_dwarf_unit *unit, const struct pg_abbrevs *abbrevs,
                        const struct pg_abbrev *abbrev, struct pg_cursor *in, struct pg_entry *ret)
{
    ret->tag = abbrev->tag;
    ret->present = 0;
    for (uint32_t i = 0; i < abbrev->field_count; i++) {
        const struct pg_field *field = &abbrevs->fields.items[abbrev->first_field + i];
        uint16_t form = field->form;
        uint64_t value =
            field->size == PG_SIZE_VARIES ? read_varying(unit, in, &form) : pg_cursor_fixed(in, (size_t)field->size);
        ret->values[field->attribute] = value | field->implicit;
        ret->forms[field->attribute] = form;
        ret->present |= 1U << field->attribute;
    }
}

static inline void skip_fields(const struct pg_walk *walk, const struct pg_abbrev *abbrev, struct pg_cursor *in)
{
    for (uint32_t i = 0; i < abbrev->hop_count; i++) {
        struct pg_hop hop = walk->abbrevs->hops.items[abbrev->first_hop + i];
        pg_cursor_skip(in, hop.bytes);
        read_varying(walk->unit, in, &hop.form);
    }
    pg_cursor_skip(in, abbrev->trailing_bytes);
}

struct pg_walk pg_walk_begin(struct pg_dwarf_unit *unit, uint64_t offset, bool inlined_too)
{
    return (struct pg_walk){
        .unit = unit, .abbrevs = pg_unit_abbrevs(unit), .in = pg_unit_cursor(unit, offset), .inlined_too = inlined_too};
}

bool pg_walk_next(struct pg_walk *walk, struct pg_entry *ret)
{
    struct pg_cursor in = walk->in;
    uint32_t depth = walk->next_depth, shallowest = depth;
    for (bool done = walk->done; !done && pg_cursor_left(&in); done = depth == 0) {
        size_t offset = pg_cursor_offset(&in);
        uint64_t code = pg_cursor_uleb(&in);
        if (!code) {
            depth -= depth > 0;
            shallowest = PG_MIN(shallowest, depth);
            continue;
        }
        const struct pg_abbrev *abbrev = pg_abbrevs_find(walk->abbrevs, code);
        if (!abbrev) {
            pg_cursor_fail(&in);
            break;
        }
        if (abbrev->has_addresses &&
            (abbrev->tag == DW_TAG_subprogram || (abbrev->tag == DW_TAG_inlined_subroutine && walk->inlined_too))) {
            walk->in = in;
            walk->depth = depth;
            walk->shallowest = shallowest;
            walk->next_depth = depth + abbrev->has_children;
            walk->done = walk->next_depth == 0;
            ret->offset = offset;
            read_fields(walk->unit, walk->abbrevs, abbrev, &walk->in, ret);
            return !walk->in.failed;
        }
        skip_fields(walk, abbrev, &in);
        depth += abbrev->has_children;
    }
    walk->in = in;
    walk->next_depth = depth;
    walk->done = true;
    return false;
}

/* Some assemblers leave out the null entry that closes the unit's own, so one level may stay open. */
struct pg_error *pg_walk_check_whole_unit(const struct pg_walk *walk)
{
    if (walk->in.failed)
        return pg_dwarf_damaged(walk->unit->file, ".debug_info", walk->unit->offset);
    if (walk->next_depth > 1 || !pg_dwarf_only_padding_left(&walk->in))
        return pg_dwarf_damaged(walk->unit->file, ".debug_info", pg_cursor_offset(&walk->in));
    return NULL;
}

static bool read_entry(const struct pg_dwarf_unit *unit, const struct pg_abbrevs *abbrevs, uint64_t offset,
                       struct pg_entry *ret)
{
    struct pg_cursor in = pg_unit_cursor(unit, offset);
    const struct pg_abbrev *abbrev = pg_abbrevs_find(abbrevs, pg_cursor_uleb(&in));
    ret->offset = offset;
    if (abbrev)
        read_fields(unit, abbrevs, abbrev, &in, ret);
    return abbrev && !in.failed;
}

bool pg_entry_read_root(const struct pg_dwarf_unit *unit, struct pg_entry *ret)
{
    struct pg_cursor in = pg_unit_cursor(unit, unit->first_entry);
    uint64_t code = pg_cursor_uleb(&in);
    *ret = (struct pg_entry){0};
    if (!code)
        return !in.failed && pg_dwarf_only_padding_left(&in);
    struct pg_abbrevs *abbrevs = pg_abbrevs_read(unit, code);
    bool whole = read_entry(unit, abbrevs, unit->first_entry, ret);
    pg_abbrevs_destroy(abbrevs);
    return whole && (ret->tag == DW_TAG_compile_unit || ret->tag == DW_TAG_partial_unit ||
                     ret->tag == DW_TAG_skeleton_unit || ret->tag == DW_TAG_type_unit);
}

bool pg_unit_indexed_address(const struct pg_dwarf_unit *unit, uint64_t index, uint64_t *ret)
{
    struct pg_cursor in = pg_cursor_at(unit->file->sections.addr, unit->addr_base + index * unit->address_size);
    *ret = pg_cursor_fixed(&in, unit->address_size);
    return !in.failed;
}

bool pg_form_is_address(uint16_t form)
{
    return form == DW_FORM_addr || form == DW_FORM_addrx || (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4) ||
           form == DW_FORM_GNU_addr_index || form == FORM_LLVM_ADDRX_OFFSET;
}

bool pg_entry_address(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, enum pg_attribute attribute,
                      uint64_t *ret)
{
    if (!pg_entry_has(entry, attribute) || !pg_form_is_address(entry->forms[attribute]))
        return false;
    uint64_t value = *ret = entry->values[attribute];
    if (entry->forms[attribute] != FORM_LLVM_ADDRX_OFFSET)
        return entry->forms[attribute] == DW_FORM_addr || pg_unit_indexed_address(unit, value, ret);
    bool found = pg_unit_indexed_address(unit, value >> 32, ret);
    *ret += (uint32_t)value;
    return found;
}

static bool string_at(struct pg_str section, uint64_t offset, struct pg_str *ret)
{
    *ret = pg_str_at(section, offset);
    return offset < section.size && offset + ret->size < section.size;
}

bool pg_entry_read_string(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, enum pg_attribute attribute,
                          struct pg_str *ret)
{
    *ret = pg_str_of("");
    if (!pg_entry_has(entry, attribute))
        return true;
    const struct pg_dwarf *file = unit->file;
    uint64_t value = entry->values[attribute];
    switch (entry->forms[attribute]) {
    case DW_FORM_string: return string_at(file->sections.info, value, ret);
    case DW_FORM_strp: return string_at(file->sections.str, value, ret);
    case DW_FORM_line_strp: return string_at(file->sections.line_str, value, ret);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt: return file->shared && string_at(file->shared->sections.str, value, ret);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index: {
        struct pg_cursor in =
            pg_cursor_at(file->sections.str_offsets, unit->str_offsets_base + value * unit->offset_size);
        value = pg_cursor_fixed(&in, unit->offset_size);
        return !in.failed && string_at(file->sections.str, value, ret);
    }
    default: return false;
    }
}

struct pg_str pg_entry_string(const struct pg_dwarf_unit *unit, const struct pg_entry *entry,
                              enum pg_attribute attribute)
{
    struct pg_str text;
    pg_entry_read_string(unit, entry, attribute, &text);
    return text;
}

static enum pg_attribute link_of(const struct pg_entry *entry)
{
    return pg_entry_has(entry, PG_AT_ORIGIN) ? PG_AT_ORIGIN : PG_AT_SPECIFICATION;
}

/* Whether the entry is an instance or the definition of another. Type units are not read, so a link into one is none.
 */
static bool has_link(const struct pg_entry *entry)
{
    return pg_entry_has(entry, link_of(entry)) && entry->forms[link_of(entry)] != DW_FORM_ref_sig8;
}

static bool is_function(const struct pg_entry *entry)
{
    return entry->tag == DW_TAG_subprogram || entry->tag == DW_TAG_inlined_subroutine ||
           entry->tag == DW_TAG_entry_point;
}

/* Reads the entry that this one links to, and returns its unit. NULL if the link leads to no function. */
static struct pg_dwarf_unit *follow(struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_entry *ret)
{
    uint64_t offset = entry->values[link_of(entry)];
    switch (entry->forms[link_of(entry)]) {
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata: offset += unit->offset; break;
    case DW_FORM_ref_addr: unit = pg_dwarf_unit_at(unit->file, offset); break;
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8: unit = unit->file->shared ? pg_dwarf_unit_at(unit->file->shared, offset) : NULL; break;
    default: return NULL;
    }
    return unit && read_entry(unit, pg_unit_abbrevs(unit), offset, ret) && is_function(ret) ? unit : NULL;
}

struct pg_error *pg_entry_identity(struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_identity *ret)
{
    *ret = (struct pg_identity){{"", 0}, 0};
    struct pg_entry referred;
    bool has_linkage_name = false, has_line = false;
    for (int hops = 0;; hops++) {
        const struct pg_dwarf *file = unit->file;
        uint64_t offset = entry->offset;
        bool readable = true;
        if (!has_linkage_name && pg_entry_has(entry, PG_AT_LINKAGE_NAME)) {
            readable = pg_entry_read_string(unit, entry, PG_AT_LINKAGE_NAME, &ret->name);
            has_linkage_name = true;
        } else if (!ret->name.size) {
            readable = pg_entry_read_string(unit, entry, PG_AT_NAME, &ret->name);
        }
        if (!has_line) {
            ret->line = (uint32_t)pg_entry_number(entry, PG_AT_DECL_LINE);
            has_line = pg_entry_has(entry, PG_AT_DECL_LINE);
        }
        /* Links that run in a circle do no harm once they have given a name. */
        bool circling = hops == MAX_REFERENCES;
        if (readable && ((has_linkage_name && has_line) || !has_link(entry) || (circling && ret->name.size)))
            return NULL;
        unit = readable && !circling ? follow(unit, entry, &referred) : NULL;
        if (!unit)
            return pg_dwarf_damaged(file, ".debug_info", offset);
        entry = &referred;
    }
}

struct pg_dwarf_unit *pg_entry_decl_file(struct pg_dwarf_unit *unit, const struct pg_entry *entry, uint64_t *ret)
{
    struct pg_entry referred;
    for (int hops = 0; unit && hops < MAX_REFERENCES; hops++) {
        *ret = pg_entry_number(entry, PG_AT_DECL_FILE);
        if (pg_entry_has(entry, PG_AT_DECL_FILE))
            return unit;
        unit = has_link(entry) ? follow(unit, entry, &referred) : NULL;
        entry = &referred;
    }
    return NULL;
}
