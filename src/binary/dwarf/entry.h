/* Debugging information entries (DIEs), as far as they can be read without knowing their unit. */
#pragma once

#include "binary/dwarf/abbrev.h"

/* Only the entries of units and functions have attributes here. */
struct pg_entry {
    uint64_t offset; /* in .debug_info */
    uint16_t tag;
    uint32_t present; /* a bit for each enum pg_attribute; the arrays are not set for the others */
    uint8_t forms[PG_AT_COUNT];
    uint64_t values[PG_AT_COUNT];
};

/* Reads the attributes at the cursor, which has just passed the entry's code, and sets all of `ret` but the offset. */
void pg_entry_read_attributes(const struct pg_abbrevs *abbrevs, const struct pg_abbrev *abbrev,
                              struct pg_dwarf_format format, struct pg_cursor *in, struct pg_entry *ret);

/* Reads the entry at the cursor. False if it is damaged or is a null entry. */
bool pg_entry_read(const struct pg_abbrevs *abbrevs, struct pg_dwarf_format format, struct pg_cursor in,
                   struct pg_entry *ret);

static inline bool pg_entry_has(const struct pg_entry *entry, enum pg_attribute attribute)
{
    return entry->present >> attribute & 1;
}

/* 0 if the attribute is absent. */
static inline uint64_t pg_entry_number(const struct pg_entry *entry, enum pg_attribute attribute)
{
    return pg_entry_has(entry, attribute) ? entry->values[attribute] : 0;
}

/* The attribute by which the entry refers to another of the same function, if it has either. */
static inline enum pg_attribute pg_entry_link(const struct pg_entry *entry)
{
    return pg_entry_has(entry, PG_AT_ORIGIN) ? PG_AT_ORIGIN : PG_AT_SPECIFICATION;
}
