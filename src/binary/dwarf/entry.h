/* Debugging information entries and their attributes. */
#pragma once

#include "binary/dwarf/abbrev.h"

struct pg_entry {
    uint64_t offset;
    uint16_t tag;
    uint32_t present; /* a bit for each enum pg_attribute */
    uint16_t forms[PG_AT_COUNT];
    uint64_t values[PG_AT_COUNT];
};

/* Visits the functions and inlined calls that have code, in the order of the file. */
struct pg_walk {
    struct pg_dwarf_unit *unit;
    const struct pg_abbrevs *abbrevs;
    struct pg_cursor in; /* has failed if the entries are damaged */
    bool inlined_too, done;
    uint32_t depth;      /* of the entry last returned; the first has 0 */
    uint32_t shallowest; /* the least depth met since the one before it */
    uint32_t next_depth;
};

/* Covers the entry at `offset` and all below it. */
struct pg_walk pg_walk_begin(struct pg_dwarf_unit *unit, uint64_t offset, bool inlined_too);
bool pg_walk_next(struct pg_walk *walk, struct pg_entry *ret);

/* After the last step of a walk that began at the unit's first entry: an error unless it has covered the whole unit. */
struct pg_error *pg_walk_check_whole_unit(const struct pg_walk *walk);

/* Reads a unit's own entry without keeping its abbreviations. False if it is damaged. */
bool pg_entry_read_root(const struct pg_dwarf_unit *unit, struct pg_entry *ret);

static inline bool pg_entry_has(const struct pg_entry *entry, enum pg_attribute attribute)
{
    return entry->present >> attribute & 1;
}

/* 0 if the attribute is absent. */
static inline uint64_t pg_entry_number(const struct pg_entry *entry, enum pg_attribute attribute)
{
    return pg_entry_has(entry, attribute) ? entry->values[attribute] : 0;
}

/* These two are false if the attribute is no address, or the index lies outside .debug_addr. */
bool pg_entry_address(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, enum pg_attribute attribute,
                      uint64_t *ret);
bool pg_unit_indexed_address(const struct pg_dwarf_unit *unit, uint64_t index, uint64_t *ret);

/* Gives empty text for an attribute that is absent. False if it is no string, or points outside its section. */
bool pg_entry_read_string(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, enum pg_attribute attribute,
                          struct pg_str *ret);

/* The same for the strings of a unit's own entry, which were checked when the unit was indexed. */
struct pg_str pg_entry_string(const struct pg_dwarf_unit *unit, const struct pg_entry *entry,
                              enum pg_attribute attribute);

bool pg_form_is_address(uint16_t form);

/* A function's linkage name, or else its plain name, and the line of its declaration. Either may be found in the
 * entries that this one refers to. */
struct pg_identity {
    struct pg_str name;
    uint32_t line;
};
struct pg_error *pg_entry_identity(struct pg_dwarf_unit *unit, const struct pg_entry *entry, struct pg_identity *ret);

/* Sets `ret` to the number of the file that declares a function. Returns the unit whose number it is, or NULL. */
struct pg_dwarf_unit *pg_entry_decl_file(struct pg_dwarf_unit *unit, const struct pg_entry *entry, uint64_t *ret);
