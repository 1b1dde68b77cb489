/* A unit of the binary, and the index of its functions. */
#pragma once

#include "binary/dwarf/identity.h"
#include "binary/dwarf/lines.h"
#include "binary/dwarf/split.h"
#include "binary/elf/symbols.h"

/* One range of a function. */
struct pg_subprogram_range {
    struct pg_range range;
    struct pg_str name;
    uint64_t entry; /* its offset in .debug_info */
    struct pg_compile_unit *unit;
    uint32_t name_hash;
    _Atomic(struct pg_body *) body; /* one block of memory, which pg_body_at makes on first use */
};

/* What all units of a binary have in common. */
struct pg_unit_setting {
    struct pg_text text;
    const struct pg_symbols *symbols;
    struct pg_package package;
    struct pg_dwarf *file;
};

struct pg_compile_unit {
    const struct pg_unit_setting *setting;
    uint64_t offset;            /* in the binary's .debug_info */
    struct pg_dwarf_unit *unit; /* with split DWARF, this is only a skeleton; if it is NULL, indexing finds it */

    /* Set by indexing. */
    struct pg_once indexing;
    struct pg_dwarf_unit *entries;                  /* `unit`, or the split unit; it is loaded */
    struct pg_split *split;                         /* NULL unless `unit` is a skeleton */
    struct pg_str name, producer;                   /* the main source file and the compiler; they may be empty */
    PG_VEC(struct pg_subprogram_range) subprograms; /* by start, then in the order of the file */

    struct pg_once line_keeping;
    struct pg_lines kept_lines;
};

void pg_compile_unit_deinit(struct pg_compile_unit *unit);

/* Any thread may call this, and later calls only return the result of the first. The error has the kind
 * PG_ERROR_NOT_FOUND if the unit's .dwo file is missing. */
struct pg_error *pg_compile_unit_index(struct pg_compile_unit *unit);

/* The functions below take an indexed unit, and any thread may call them. */

/* The number of its subprograms that start at or before pc. */
size_t pg_compile_unit_count_up_to(const struct pg_compile_unit *unit, uint32_t pc);

/* The subprogram with the last start at or before pc, if it holds pc; otherwise NULL. */
struct pg_subprogram_range *pg_compile_unit_subprogram_at(const struct pg_compile_unit *unit, uint32_t pc);

/* Replaces the contents of `ret` with the unit's line table. `needed` is as for pg_lines_read. */
struct pg_error *pg_compile_unit_read_lines(const struct pg_compile_unit *unit, const pg_ranges *needed,
                                            struct pg_lines *ret);

/* Fills kept_lines, unless that was done before. */
struct pg_error *pg_compile_unit_keep_lines(struct pg_compile_unit *unit);

/* The file that declares the function of one of its entries. */
struct pg_error *pg_compile_unit_decl_file(const struct pg_compile_unit *unit, const struct pg_entry *entry,
                                           struct pg_file_ref *ret);

/* Call this after reading many of the unit's entries, so that the file's pages do not pile up in memory. */
void pg_compile_unit_note_read(const struct pg_compile_unit *unit);
