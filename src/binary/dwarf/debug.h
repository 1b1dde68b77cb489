/* A binary's DWARF, read one unit at a time as its code is asked about. Thread-safe. Whatever has been read
 * stays as it is until the binary is closed. */
#pragma once

#include "binary/dwarf/unit_map.h"

struct pg_debug {
    struct pg_elf *elf; /* NULL if the binary has no debug information; it then has no units */
    char *package_path, *root;
    bool package_required;
    struct pg_unit_setting setting;
    atomic_bool units_are_chosen; /* pg_debug_index_units has been called */

    /* Set by opening. */
    struct pg_once opening;
    struct pg_elf *shared_elf;
    struct pg_dwarf file, shared;
    PG_VEC(struct pg_compile_unit) units; /* in the order of `file`; some units without code may be left out */
    struct pg_unit_map map;
};

/* Where the other files of the debug information are looked for. */
struct pg_debug_paths {
    const char *binary;
    const char *package; /* NULL for a .dwp beside the binary or its debug file, if there is one */
    const char *root;    /* such as /usr/lib/debug */
};

/* Fills a zeroed pg_debug, and reads nothing yet. `elf` may be NULL. It and the symbols must outlive `debug`. */
void pg_debug_init(struct pg_debug *debug, struct pg_elf *elf, struct pg_text text, const struct pg_symbols *symbols,
                   struct pg_debug_paths paths);
void pg_debug_deinit(struct pg_debug *debug);

/* An error if a dwz, .dwp or .dwo file has changed since it was opened, or if a compressed .debug_info that has
 * been used fails its checksum. No other thread may be using `debug`. */
struct pg_error *pg_debug_check_intact(struct pg_debug *debug);

/* Expands compressed sections and maps the code to the units. If .debug_aranges is complete, a large .debug_info is
 * expanded later, while units are indexed. Later calls only return the result of the first. */
struct pg_error *pg_debug_open(struct pg_debug *debug, unsigned threads);

/* Opens and indexes what it needs. *ret is NULL outside every function. */
struct pg_error *pg_debug_subprogram_at(struct pg_debug *debug, uint32_t pc, struct pg_subprogram_range **ret);

/* The functions below take opened debug information. */

/* NULL if no unit covers pc. */
struct pg_compile_unit *pg_debug_unit_at(const struct pg_debug *debug, uint32_t pc);

/* Indexes the units for which `wanted` is set. A unit whose .dwo file is missing is an error, unless `may_be_missing`;
 * then it loses its place in `wanted`. */
struct pg_error *pg_debug_index_units(struct pg_debug *debug, bool *wanted, bool may_be_missing, unsigned threads);

/* Gives back the memory that the pages of its files take. They are read again if they are needed. */
void pg_debug_drop_pages(const struct pg_debug *debug);
