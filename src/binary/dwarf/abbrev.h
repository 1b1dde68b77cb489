/* Abbreviations: the shapes of a unit's entries, prepared for reading or skipping them quickly.
 *
 * Most attributes are of no use to profgen and have a fixed size. Only the others become fields, and each field says
 * how many bytes to skip before it. An entry whose abbreviation has no fields is skipped with one addition. */
#pragma once

#include "base/table.h"
#include "base/vec.h"
#include "binary/dwarf/forms.h"

/* The attributes that profgen uses. */
enum pg_attribute {
    PG_AT_OTHER,
    PG_AT_NAME,
    PG_AT_LINKAGE_NAME,
    PG_AT_ORIGIN,
    PG_AT_SPECIFICATION,
    PG_AT_DECL_FILE,
    PG_AT_DECL_LINE,
    PG_AT_CALL_FILE,
    PG_AT_CALL_LINE,
    PG_AT_CALL_COLUMN,
    PG_AT_DISCRIMINATOR,
    PG_AT_LOW_PC,
    PG_AT_HIGH_PC,
    PG_AT_RANGES,
    PG_AT_ENTRY_PC,
    PG_AT_ENTRY_VIEW,
    PG_AT_STMT_LIST,
    PG_AT_COMP_DIR,
    PG_AT_PRODUCER,
    PG_AT_DWO_NAME,
    PG_AT_DWO_ID,
    PG_AT_ADDR_BASE,
    PG_AT_STR_OFFSETS_BASE,
    PG_AT_RNGLISTS_BASE,
    PG_AT_RANGES_BASE,
    PG_AT_COUNT,
};

struct pg_field {
    uint32_t implicit; /* the value of a DW_FORM_implicit_const; otherwise 0 */
    uint8_t skip;
    uint8_t attribute;
    struct pg_form form;
};

/* What an entry is, as far as a walk cares. Each is a bit, so that a walk can test for several at once. */
enum pg_entry_kind {
    PG_ENTRY_FUNCTION = 1,      /* a subprogram that has code */
    PG_ENTRY_INLINED_CALL = 2,  /* an inlined subroutine that has code */
    PG_ENTRY_DEFINITION = 4,    /* a subprogram that is more than a declaration, with code or abstract */
    PG_ENTRY_CLASS = 8,         /* a class, structure or union */
    PG_ENTRY_WITHOUT_CODE = 16, /* a call site, enumeration or the like, below which no entry has code */
    PG_ENTRY_NAMESPACE = 32,
};

struct pg_abbrev {
    uint32_t first_field;
    uint16_t field_count;
    uint16_t tag;
    uint16_t trailing_size; /* the bytes after the last field */
    uint16_t size;          /* of all attributes, unless it varies */
    bool size_varies;
    int8_t depth_change;  /* 1 if the entry has children, -1 for the null entry, otherwise 0 */
    uint8_t kinds;        /* of enum pg_entry_kind */
    uint8_t sibling_size; /* if the last attribute is DW_AT_sibling and has 1, 2 or 4 bytes; otherwise 0 */
};

/* A zeroed table is empty. */
struct pg_abbrevs {
    PG_VEC(struct pg_abbrev) all; /* the first is for the null entry, whose code is 0 */
    size_t in_order;              /* a code below this is an index into `all`; compilers number them so */
    struct pg_table other_codes;  /* from any other code to its index */
    PG_VEC(struct pg_field) fields;
    bool damaged; /* the table ends early, so entries that use its later codes cannot be read */
};

/* Fills an empty table from the cursor's place in .debug_abbrev. If `only_code` is not 0, it keeps only that code. */
void pg_abbrevs_read(struct pg_abbrevs *abbrevs, struct pg_cursor in, struct pg_dwarf_format format,
                     uint64_t only_code);
void pg_abbrevs_deinit(struct pg_abbrevs *abbrevs);

/* NULL if the code is not defined. */
static inline const struct pg_abbrev *pg_abbrevs_find(const struct pg_abbrevs *abbrevs, uint64_t code)
{
    if (__builtin_expect(code < abbrevs->in_order, 1))
        return &abbrevs->all.items[code];
    uint32_t index = pg_table_get(&abbrevs->other_codes, code, 0);
    return index ? &abbrevs->all.items[index] : NULL;
}
