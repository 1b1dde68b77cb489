#include "binary/dwarf/abbrev.h"

enum { MAX_ATTRIBUTES = 1024, AT_GNU_DISCRIMINATOR = 0x2136, STANDARD_FORMS = DW_FORM_addrx4 + 1 };

struct table_reader {
    struct pg_abbrevs *abbrevs;
    struct pg_dwarf_format format;
    struct pg_form forms[STANDARD_FORMS]; /* pg_form_of, which is too slow to call for each attribute */
};

static inline enum pg_attribute classify(uint64_t attribute)
{
    static const uint8_t standard[] = {
        [DW_AT_name] = PG_AT_NAME,
        [DW_AT_linkage_name] = PG_AT_LINKAGE_NAME,
        [DW_AT_abstract_origin] = PG_AT_ORIGIN,
        [DW_AT_specification] = PG_AT_SPECIFICATION,
        [DW_AT_decl_file] = PG_AT_DECL_FILE,
        [DW_AT_decl_line] = PG_AT_DECL_LINE,
        [DW_AT_call_file] = PG_AT_CALL_FILE,
        [DW_AT_call_line] = PG_AT_CALL_LINE,
        [DW_AT_call_column] = PG_AT_CALL_COLUMN,
        [DW_AT_low_pc] = PG_AT_LOW_PC,
        [DW_AT_high_pc] = PG_AT_HIGH_PC,
        [DW_AT_ranges] = PG_AT_RANGES,
        [DW_AT_entry_pc] = PG_AT_ENTRY_PC,
        [DW_AT_stmt_list] = PG_AT_STMT_LIST,
        [DW_AT_producer] = PG_AT_PRODUCER,
        [DW_AT_comp_dir] = PG_AT_COMP_DIR,
        [DW_AT_dwo_name] = PG_AT_DWO_NAME,
        [DW_AT_addr_base] = PG_AT_ADDR_BASE,
        [DW_AT_str_offsets_base] = PG_AT_STR_OFFSETS_BASE,
        [DW_AT_rnglists_base] = PG_AT_RNGLISTS_BASE,
    };
    if (attribute < PG_LENGTH(standard))
        return standard[attribute];
    switch (attribute) {
    case DW_AT_MIPS_linkage_name: return PG_AT_LINKAGE_NAME;
    case AT_GNU_DISCRIMINATOR: return PG_AT_DISCRIMINATOR;
    case DW_AT_GNU_entry_view: return PG_AT_ENTRY_VIEW;
    case DW_AT_GNU_dwo_name: return PG_AT_DWO_NAME;
    case DW_AT_GNU_dwo_id: return PG_AT_DWO_ID;
    case DW_AT_GNU_addr_base: return PG_AT_ADDR_BASE;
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
    case DW_TAG_namespace: return PG_ENTRY_NAMESPACE;
    case DW_TAG_array_type:
    case DW_TAG_call_site:
    case DW_TAG_enumeration_type:
    case DW_TAG_GNU_call_site:
    case DW_TAG_subroutine_type: return PG_ENTRY_WITHOUT_CODE;
    default: return 0;
    }
}

struct attribute_spec {
    uint64_t attribute, form;
    uint32_t implicit;
};

static uint8_t sibling_size_of(struct attribute_spec spec)
{
    uint8_t size = spec.form == DW_FORM_ref4 ? 4 : spec.form == DW_FORM_ref2 ? 2 : spec.form == DW_FORM_ref1;
    return spec.attribute == DW_AT_sibling ? size : 0;
}

/* Nearly all numbers have one byte. Whether a constant follows cannot be predicted, so that takes no branch. */
static inline struct attribute_spec read_spec(struct pg_cursor *in)
{
    if (__builtin_expect(pg_cursor_left(in) >= 3, 1)) {
        uint8_t attribute = (uint8_t)in->at[0], form = (uint8_t)in->at[1];
        unsigned has_constant = form == DW_FORM_implicit_const, constant = (uint8_t)in->at[2] & -has_constant;
        if (__builtin_expect(!((attribute | form | constant) & 0x80), 1)) {
            in->at += 2 + has_constant;
            return (struct attribute_spec){attribute, form, (constant ^ 0x40) - 0x40};
        }
    }
    struct attribute_spec spec = {.attribute = pg_cursor_uleb(in)};
    spec.form = pg_cursor_uleb(in);
    spec.implicit = spec.form == DW_FORM_implicit_const ? (uint32_t)pg_cursor_sleb(in) : 0;
    return spec;
}

/* Reads what follows an abbreviation's code, and adds its fields to the table. */
static inline struct pg_abbrev read_abbrev(const struct table_reader *reader, struct pg_cursor *in)
{
    struct pg_abbrevs *abbrevs = reader->abbrevs;
    uint64_t tag = pg_cursor_uleb(in);
    struct pg_abbrev abbrev = {.first_field = (uint32_t)abbrevs->fields.count, .tag = (uint16_t)tag};
    abbrev.depth_change = (int8_t)(pg_cursor_u8(in) != 0);
    pg_vec_reserve(&abbrevs->fields, abbrevs->fields.count + PG_MIN(pg_cursor_left(in), MAX_ATTRIBUTES) + 1);
    struct pg_field *first = abbrevs->fields.items + abbrevs->fields.count, *next = first;
    unsigned keeps_attributes = -(unsigned)is_read(tag), uses = 0, size = 0, skipped = 0;
    bool is_declaration = false;
    int sizes = 0; /* negative if any varies */
    struct attribute_spec last = {0};
    for (unsigned count = 0;; count++) {
        struct attribute_spec spec = read_spec(in);
        if (!(spec.attribute | spec.form))
            break;
        if (count == MAX_ATTRIBUTES)
            pg_cursor_fail(in);
        last = spec;
        struct pg_form form =
            spec.form < STANDARD_FORMS ? reader->forms[spec.form] : pg_form_of(reader->format, spec.form);
        unsigned use = classify(spec.attribute) & keeps_attributes;
        uses |= 1U << use;
        is_declaration |= spec.attribute == DW_AT_declaration;
        sizes |= form.size;
        size += (unsigned)form.size;

        /* The field is written even if it is not kept, which saves a branch. */
        *next = (struct pg_field){spec.implicit, (uint8_t)skipped, (uint8_t)use, form};
        skipped += (uint8_t)form.size;
        unsigned is_kept = (use != PG_AT_OTHER) | (skipped >= (uint8_t)PG_SIZE_VARIES);
        next += is_kept;
        skipped &= is_kept - 1;
    }
    abbrevs->fields.count += abbrev.field_count = (uint16_t)(next - first);
    abbrev.trailing_size = (uint16_t)skipped;
    abbrev.size = (uint16_t)size;
    abbrev.size_varies = sizes < 0;
    abbrev.sibling_size = sibling_size_of(last);
    abbrev.kinds = kinds_of(tag, uses & (1U << PG_AT_HIGH_PC | 1U << PG_AT_RANGES), is_declaration);
    return abbrev;
}

static void skip_abbrev(struct pg_cursor *in)
{
    pg_cursor_uleb(in);
    pg_cursor_u8(in);
    for (struct attribute_spec spec = {1, 1, 0}; spec.attribute || spec.form;)
        spec = read_spec(in);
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
