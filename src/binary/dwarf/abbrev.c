#include "binary/dwarf/abbrev.h"

enum { MAX_ATTRIBUTES = 1024, AT_GNU_DISCRIMINATOR = 0x2136, STANDARD_FORMS = DW_FORM_addrx4 + 1 };

struct table_reader {
    struct pg_abbrevs *abbrevs;
    struct pg_dwarf_format format;
    struct pg_form forms[STANDARD_FORMS]; /* pg_form_of, which is too slow to call for each attribute */
};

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
    case DW_AT_call_file: return PG_AT_CALL_FILE;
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

/* Only these entries are ever read. Of any other, a walk needs no more than the size. */
static bool is_read(uint64_t tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine || tag == DW_TAG_entry_point ||
           tag == DW_TAG_compile_unit || tag == DW_TAG_partial_unit || tag == DW_TAG_skeleton_unit;
}

static uint8_t kinds_of(uint64_t tag, bool has_code, bool is_declaration)
{
    switch (tag) {
    case DW_TAG_subprogram:
        if (has_code)
            return PG_ENTRY_FUNCTION | PG_ENTRY_DEFINITION;
        return is_declaration ? PG_ENTRY_WITHOUT_CODE : PG_ENTRY_DEFINITION;
    case DW_TAG_inlined_subroutine: return has_code ? PG_ENTRY_INLINED_CALL : 0;
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type: return PG_ENTRY_CLASS;
    case DW_TAG_array_type:
    case DW_TAG_call_site:
    case DW_TAG_enumeration_type:
    case DW_TAG_GNU_call_site:
    case DW_TAG_subroutine_type: return PG_ENTRY_WITHOUT_CODE;
    default: return 0;
    }
}

static uint8_t sibling_size_of(uint64_t attribute, struct pg_form form)
{
    bool usable = form.number == DW_FORM_ref1 || form.number == DW_FORM_ref2 || form.number == DW_FORM_ref4;
    return attribute == DW_AT_sibling && usable ? (uint8_t)form.size : 0;
}

/* Reads what follows an abbreviation's code, and adds its fields to the table. */
static inline struct pg_abbrev read_abbrev(const struct table_reader *reader, struct pg_cursor *in)
{
    struct pg_abbrevs *abbrevs = reader->abbrevs;
    uint64_t tag = pg_cursor_uleb(in);
    struct pg_abbrev abbrev = {.first_field = (uint32_t)abbrevs->fields.count, .tag = (uint16_t)tag};
    abbrev.depth_change = (int8_t)(pg_cursor_u8(in) != 0);
    bool keeps_attributes = is_read(tag), has_code = false, is_declaration = false;
    for (unsigned count = 0;; count++) {
        uint64_t attribute = pg_cursor_uleb(in), number = pg_cursor_uleb(in);
        if (!attribute && !number)
            break;
        uint32_t implicit = number == DW_FORM_implicit_const ? (uint32_t)pg_cursor_sleb(in) : 0;
        if (count == MAX_ATTRIBUTES)
            pg_cursor_fail(in);
        struct pg_form form = number < STANDARD_FORMS ? reader->forms[number] : pg_form_of(reader->format, number);
        enum pg_attribute use = keeps_attributes ? classify(attribute) : PG_AT_OTHER;
        has_code |= use == PG_AT_HIGH_PC || use == PG_AT_RANGES;
        is_declaration |= attribute == DW_AT_declaration;
        abbrev.sibling_size = sibling_size_of(attribute, form);
        abbrev.size_varies |= form.size == PG_SIZE_VARIES;
        abbrev.size = (uint16_t)(abbrev.size + form.size);
        if (use == PG_AT_OTHER && form.size != PG_SIZE_VARIES && abbrev.trailing_size + form.size <= UINT8_MAX) {
            abbrev.trailing_size = (uint16_t)(abbrev.trailing_size + form.size);
            continue;
        }
        pg_vec_push(&abbrevs->fields, (struct pg_field){implicit, (uint8_t)abbrev.trailing_size, (uint8_t)use, form});
        abbrev.field_count++;
        abbrev.trailing_size = 0;
    }
    abbrev.kinds = kinds_of(tag, has_code, is_declaration);
    return abbrev;
}

static void skip_abbrev(struct pg_cursor *in)
{
    pg_cursor_uleb(in);
    pg_cursor_u8(in);
    for (uint64_t attribute = 1, form = 1; attribute || form;) {
        attribute = pg_cursor_uleb(in);
        form = pg_cursor_uleb(in);
        if (form == DW_FORM_implicit_const)
            pg_cursor_sleb(in);
    }
}

static void add_abbrev(struct pg_abbrevs *abbrevs, uint64_t code, struct pg_abbrev abbrev)
{
    size_t index = abbrevs->all.count;
    pg_vec_push(&abbrevs->all, abbrev);
    if (code == index && code == abbrevs->in_order)
        abbrevs->in_order++;
    else
        pg_table_put(&abbrevs->other_codes, code, 0, (uint32_t)index);
}

void pg_abbrevs_read(struct pg_abbrevs *abbrevs, struct pg_cursor in, struct pg_dwarf_format format, uint64_t only_code)
{
    struct table_reader reader = {.abbrevs = abbrevs, .format = format};
    for (unsigned number = 0; number < STANDARD_FORMS; number++)
        reader.forms[number] = pg_form_of(format, number);
    add_abbrev(abbrevs, 0, (struct pg_abbrev){.depth_change = -1});
    for (uint64_t code; (code = pg_cursor_uleb(&in));) {
        if (only_code && code != only_code) {
            skip_abbrev(&in);
            continue;
        }
        struct pg_abbrev abbrev = read_abbrev(&reader, &in);
        if (!in.failed)
            add_abbrev(abbrevs, code, abbrev);
        if (only_code)
            break;
    }
    abbrevs->damaged = in.failed;
}

void pg_abbrevs_deinit(struct pg_abbrevs *abbrevs)
{
    free(abbrevs->all.items);
    free(abbrevs->fields.items);
    pg_table_deinit(&abbrevs->other_codes);
}
