#include "binary/dwarf/abbrev.h"

#include <dwarf.h>

enum { MAX_FIELDS = 1024, AT_GNU_DISCRIMINATOR = 0x2136 };

int8_t pg_form_size(const struct pg_dwarf_unit *unit, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const: return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1: return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2: return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3: return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4: return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8: return 8;
    case DW_FORM_addr: return (int8_t)unit->address_size;
    case DW_FORM_ref_addr: return (int8_t)(unit->version == 2 ? unit->address_size : unit->offset_size);
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt: return (int8_t)unit->offset_size;
    default: return PG_SIZE_VARIES;
    }
}

static enum pg_attribute classify(uint64_t attribute)
{
    switch (attribute) {
    case DW_AT_name: return PG_AT_NAME;
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name: return PG_AT_LINKAGE_NAME;
    case DW_AT_abstract_origin: return PG_AT_ORIGIN;
    case DW_AT_specification: return PG_AT_SPECIFICATION;
    case DW_AT_decl_file: return PG_AT_DECL_FILE;
    case DW_AT_decl_line: return PG_AT_DECL_LINE;
    case DW_AT_call_line: return PG_AT_CALL_LINE;
    case DW_AT_call_column: return PG_AT_CALL_COLUMN;
    case AT_GNU_DISCRIMINATOR: return PG_AT_DISCRIMINATOR;
    case DW_AT_low_pc: return PG_AT_LOW_PC;
    case DW_AT_high_pc: return PG_AT_HIGH_PC;
    case DW_AT_ranges: return PG_AT_RANGES;
    case DW_AT_entry_pc: return PG_AT_ENTRY_PC;
    case DW_AT_GNU_entry_view: return PG_AT_ENTRY_VIEW;
    case DW_AT_stmt_list: return PG_AT_STMT_LIST;
    case DW_AT_producer: return PG_AT_PRODUCER;
    case DW_AT_comp_dir: return PG_AT_COMP_DIR;
    case DW_AT_dwo_name:
    case DW_AT_GNU_dwo_name: return PG_AT_DWO_NAME;
    case DW_AT_GNU_dwo_id: return PG_AT_DWO_ID;
    case DW_AT_addr_base:
    case DW_AT_GNU_addr_base: return PG_AT_ADDR_BASE;
    case DW_AT_str_offsets_base: return PG_AT_STR_OFFSETS_BASE;
    case DW_AT_rnglists_base: return PG_AT_RNGLISTS_BASE;
    case DW_AT_GNU_ranges_base: return PG_AT_RANGES_BASE;
    default: return PG_AT_OTHER;
    }
}

static void add_field(struct pg_abbrevs *abbrevs, struct pg_abbrev *abbrev, struct pg_field field)
{
    pg_vec_push(&abbrevs->fields, field);
    abbrev->field_count++;
    abbrev->has_addresses |= field.attribute == PG_AT_HIGH_PC || field.attribute == PG_AT_RANGES;
    if (field.size != PG_SIZE_VARIES) {
        abbrev->trailing_bytes += (uint8_t)field.size;
        return;
    }
    pg_vec_push(&abbrevs->hops, (struct pg_hop){abbrev->trailing_bytes, field.form});
    abbrev->hop_count++;
    abbrev->trailing_bytes = 0;
}

/* Only skips the abbreviation if abbrevs is NULL. */
static void read_abbrev(const struct pg_dwarf_unit *unit, struct pg_cursor *in, uint64_t code,
                        struct pg_abbrevs *abbrevs)
{
    struct pg_abbrev abbrev = {.tag = (uint16_t)pg_cursor_uleb(in)};
    abbrev.has_children = pg_cursor_u8(in);
    for (;;) {
        uint64_t attribute = pg_cursor_uleb(in), form = pg_cursor_uleb(in);
        uint64_t implicit = form == DW_FORM_implicit_const ? pg_cursor_sleb(in) : 0;
        if (!attribute && !form)
            break;
        if (form > UINT16_MAX || abbrev.field_count == MAX_FIELDS)
            pg_cursor_fail(in);
        else if (abbrevs)
            add_field(
                abbrevs, &abbrev,
                (struct pg_field){implicit, (uint16_t)form, (uint8_t)classify(attribute), pg_form_size(unit, form)});
    }
    if (!abbrevs || in->failed)
        return;

    abbrev.first_field = (uint32_t)abbrevs->fields.count - abbrev.field_count;
    abbrev.first_hop = (uint32_t)abbrevs->hops.count - abbrev.hop_count;
    pg_vec_push(&abbrevs->all, abbrev);
    if (code == abbrevs->all.count && code == abbrevs->in_order + 1)
        abbrevs->in_order++;
    else
        pg_table_put(&abbrevs->other_codes, code, 0, (uint32_t)abbrevs->all.count);
}

struct pg_abbrevs *pg_abbrevs_read(const struct pg_dwarf_unit *unit, uint64_t only_code)
{
    struct pg_abbrevs *abbrevs = pg_alloc(1, sizeof *abbrevs);
    struct pg_cursor in = pg_cursor_at(unit->file->sections.abbrev, unit->abbrev_offset);
    for (uint64_t code; (code = pg_cursor_uleb(&in));) {
        read_abbrev(unit, &in, code, !only_code || code == only_code ? abbrevs : NULL);
        if (code == only_code)
            break;
    }
    abbrevs->damaged = in.failed;
    return abbrevs;
}

void pg_abbrevs_destroy(struct pg_abbrevs *abbrevs)
{
    if (!abbrevs)
        return;
    free(abbrevs->all.items);
    free(abbrevs->fields.items);
    free(abbrevs->hops.items);
    pg_table_deinit(&abbrevs->other_codes);
    free(abbrevs);
}

const struct pg_abbrevs *pg_unit_abbrevs(struct pg_dwarf_unit *unit)
{
    struct pg_abbrevs *known = atomic_load_explicit(&unit->abbrevs, memory_order_acquire);
    if (known)
        return known;
    struct pg_abbrevs *own = pg_abbrevs_read(unit, 0);
    if (atomic_compare_exchange_strong(&unit->abbrevs, &known, own))
        return own;
    pg_abbrevs_destroy(own);
    return known;
}
