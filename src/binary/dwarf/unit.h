/* The units of one file's .debug_info, for DWARF 2 to 5, and the attributes whose meaning depends on their unit.
 *
 * libdw is several times slower, cannot be shared between threads, and in Debian 12 reads neither .dwp files nor zstd
 * sections. tests/probes/libdw_check.c checks that both give the same results, and times them.
 *
 * A large program has thousands of units and a profile needs few, so a unit is read in three steps. Listing reads its
 * header, opening its root entry, and loading its abbreviations. Any thread may open or load a unit, and what a step
 * has read never changes afterwards. */
#pragma once

#include "base/once.h"
#include "binary/dwarf/entry.h"
#include "binary/dwarf/sections.h"

struct pg_dwarf_unit {
    /* Set by listing. */
    struct pg_dwarf *file;
    uint64_t offset, first_entry, end; /* in .debug_info */
    uint64_t abbrev_offset;
    struct pg_dwarf_format format;
    uint8_t type;
    atomic_bool shares_abbrevs;          /* listing a later unit may set it */
    struct pg_dwarf_unit *abbrevs_owner; /* the first unit with the same table, which may be this one */

    /* Set by opening. The root has no tag if the unit is empty. */
    struct pg_once opening;
    struct pg_entry root;
    uint64_t dwo_id, base_address, addr_base, str_offsets_base, rnglists_base, ranges_base;

    /* Set by loading, and only in the owner. */
    struct pg_once loading;
    struct pg_abbrevs abbrevs;
};

typedef PG_VEC(struct pg_dwarf_unit *) pg_dwarf_units;

struct pg_dwarf {
    struct pg_dwarf_sections sections;
    struct pg_dwarf *shared; /* the file of entries that dwz shares between binaries, or NULL */

    /* Units are listed from the start, as far as any is asked for. Until all are, the lock guards the members after
     * it. */
    atomic_bool is_listed;
    pthread_mutex_t lock;
    pg_dwarf_units units; /* in the order of the file, without type units */
    pg_dwarf_units lone_units;
    uint64_t listed_size;
    struct pg_table abbrevs_owners;
    struct pg_arena arena;
};

/* Lists all units of a file whose sections are set. */
struct pg_error *pg_dwarf_list_units(struct pg_dwarf *file, unsigned threads);

/* Leaves the file without units. */
void pg_dwarf_deinit(struct pg_dwarf *file);

/* Gives the unit that holds an offset of .debug_info, or NULL. Any thread may call it. */
struct pg_error *pg_dwarf_unit_at(struct pg_dwarf *file, uint64_t offset, struct pg_dwarf_unit **ret);

/* Gives a unit of its own for the one that starts at the offset, without listing any. Any thread may call it. */
struct pg_error *pg_dwarf_unit_read_alone(struct pg_dwarf *file, uint64_t offset, struct pg_dwarf_unit **ret);

struct pg_error *pg_dwarf_unit_open(struct pg_dwarf_unit *unit);

/* Opens the unit too. */
struct pg_error *pg_dwarf_unit_load(struct pg_dwarf_unit *unit);

/* For a loaded unit. */
static inline const struct pg_abbrevs *pg_dwarf_unit_abbrevs(const struct pg_dwarf_unit *unit)
{
    return &unit->abbrevs_owner->abbrevs;
}

/* A cursor at an offset of .debug_info that cannot read past the unit's end. */
static inline struct pg_cursor pg_dwarf_unit_cursor(const struct pg_dwarf_unit *unit, uint64_t offset)
{
    return pg_cursor_at((struct pg_str){unit->file->sections.info.data, unit->end}, offset);
}

static inline struct pg_error *pg_dwarf_unit_damaged(const struct pg_dwarf_unit *unit, uint64_t offset)
{
    return pg_dwarf_damaged(&unit->file->sections, ".debug_info", offset);
}

/* The functions below take an opened unit. */

/* False if the index lies outside .debug_addr. */
bool pg_dwarf_unit_address(const struct pg_dwarf_unit *unit, uint64_t index, uint64_t *ret);

/* False if the attribute is absent, is no address, or has an index outside .debug_addr. */
bool pg_entry_address(const struct pg_dwarf_unit *unit, const struct pg_entry *entry, enum pg_attribute attribute,
                      uint64_t *ret);

/* Gives an empty string for an attribute that is absent, and an error for one that is no string or points outside its
 * section. The string lives as long as the file. */
struct pg_error *pg_entry_string(const struct pg_dwarf_unit *unit, const struct pg_entry *entry,
                                 enum pg_attribute attribute, struct pg_str *ret);
