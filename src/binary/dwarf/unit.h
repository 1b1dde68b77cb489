/* The units of one file's .debug_info, for DWARF 2 to 5.
 *
 * libdw is slower, cannot be shared between threads, and in Debian 12 reads neither .dwp files nor zstd sections.
 * The tests hold the two equal. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/cursor.h"
#include "binary/elf/elf_file.h"

struct pg_dwarf_sections {
    struct pg_str info, abbrev, str, str_offsets, line_str, line, addr, ranges, rnglists;
};

struct pg_dwarf_unit {
    struct pg_dwarf *file;
    uint64_t offset, first_entry, end; /* in .debug_info */
    uint8_t version, type, address_size, offset_size;
    uint64_t abbrev_offset, dwo_id;
    uint64_t base_address, addr_base, str_offsets_base, rnglists_base, ranges_base;
    _Atomic(struct pg_abbrevs *) abbrevs;
};

struct pg_dwarf {
    const char *path;
    struct pg_dwarf_sections sections;
    struct pg_dwarf *shared; /* dwz's file, if any */
    PG_VEC(struct pg_dwarf_unit) units;
};

/* `suffix` is "" or ".dwo". */
struct pg_error *pg_dwarf_sections_load(struct pg_elf *elf, const char *suffix, struct pg_dwarf_sections *ret);

/* Lists the units of a file whose path and sections are set. */
struct pg_error *pg_dwarf_read_units(struct pg_dwarf *file);
void pg_dwarf_deinit(struct pg_dwarf *file);

/* The unit that holds an offset of .debug_info, or NULL. */
struct pg_dwarf_unit *pg_dwarf_unit_at(const struct pg_dwarf *file, uint64_t offset);

/* Reads a contribution's length, and narrows the cursor to it. Returns the size of its offsets. */
uint8_t pg_dwarf_enter(struct pg_cursor *in);

struct pg_error *pg_dwarf_damaged(const struct pg_dwarf *file, const char *section, uint64_t offset);

/* Whether all that is left could be alignment. A longer run of zeros is a hole in the file. */
bool pg_dwarf_only_padding_left(const struct pg_cursor *in);

static inline struct pg_cursor pg_unit_cursor(const struct pg_dwarf_unit *unit, uint64_t offset)
{
    return pg_cursor_at((struct pg_str){unit->file->sections.info.data, unit->end}, offset);
}
