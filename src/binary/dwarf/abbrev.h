/* Abbreviations: the shapes of a unit's entries, prepared for reading or skipping them quickly. */
#pragma once

#include "base/table.h"
#include "binary/dwarf/unit.h"

/* The attributes that profgen uses. */
enum pg_attribute {
    PG_AT_OTHER,
    PG_AT_NAME,
    PG_AT_LINKAGE_NAME,
    PG_AT_ORIGIN,
    PG_AT_SPECIFICATION,
    PG_AT_DECL_FILE,
    PG_AT_DECL_LINE,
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

enum { PG_SIZE_VARIES = -1 };

struct pg_field {
    uint64_t implicit;
    uint16_t form;
    uint8_t attribute;
    int8_t size;
};

/* Fields of fixed size, then one whose size varies. */
struct pg_hop {
    uint32_t bytes;
    uint16_t form;
};

struct pg_abbrev {
    uint16_t tag; /* 0 if the code is not defined */
    bool has_children, has_addresses;
    uint32_t first_field, field_count, first_hop, hop_count, trailing_bytes;
};

struct pg_abbrevs {
    PG_VEC(struct pg_abbrev) all; /* usually, an abbreviation's code is its index plus one */
    struct pg_table other_codes;
    size_t in_order;
    bool damaged; /* the table ends early, so entries that use its later codes cannot be read */
    PG_VEC(struct pg_field) fields;
    PG_VEC(struct pg_hop) hops;
};

/* Reads the unit's table, or only one code of it unless that is 0. */
struct pg_abbrevs *pg_abbrevs_read(const struct pg_dwarf_unit *unit, uint64_t only_code);
void pg_abbrevs_destroy(struct pg_abbrevs *abbrevs);

/* The whole table, read on first use by any thread. */
const struct pg_abbrevs *pg_unit_abbrevs(struct pg_dwarf_unit *unit);

/* NULL if the code is not defined. */
static inline const struct pg_abbrev *pg_abbrevs_find(const struct pg_abbrevs *abbrevs, uint64_t code)
{
    if (__builtin_expect(code - 1 >= abbrevs->in_order, 0))
        code = pg_table_get(&abbrevs->other_codes, code, 0);
    return code ? &abbrevs->all.items[code - 1] : NULL;
}

int8_t pg_form_size(const struct pg_dwarf_unit *unit, uint64_t form);
