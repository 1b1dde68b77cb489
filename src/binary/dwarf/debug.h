/* A binary's DWARF, read one unit at a time as its code is asked about. Any thread may ask. */
#pragma once

#include "binary/dwarf/lines.h"
#include "binary/dwarf/split.h"

/* One range of a function. */
struct pg_subprogram_range {
    struct pg_range range;
    struct pg_str name;
    uint64_t entry;
    struct pg_compile_unit *unit;
    _Atomic(struct pg_body *) body;
};

/* Work that is done once, by the first thread to need it. A failure is kept for the others. */
struct pg_step {
    pthread_mutex_t lock;
    atomic_bool done;
    struct pg_error *error;
};

struct pg_compile_unit {
    struct pg_debug *debug;
    struct pg_dwarf_unit *unit;    /* in the binary; perhaps a skeleton */
    struct pg_dwarf_unit *entries; /* the same, or the split unit */
    struct pg_split split;
    struct pg_step indexing, line_reading;
    PG_VEC(struct pg_subprogram_range) subprograms; /* by start, then in the order of the file */
    struct pg_lines *lines;
};

struct pg_unit_range {
    struct pg_range range;
    uint32_t unit;
};

struct pg_debug {
    struct pg_elf *elf, *shared_elf;
    struct pg_text text;
    char *package_path, *root;
    bool package_required;
    struct pg_step opening;
    struct pg_dwarf file, shared;
    struct pg_package package;
    PG_VEC(struct pg_compile_unit) units;
    PG_VEC(struct pg_unit_range) map; /* rising, without overlaps */
};

/* Reads nothing yet. `elf` and `package` may be NULL. */
struct pg_debug *pg_debug_create(struct pg_elf *elf, struct pg_text text, const char *binary_path, const char *package,
                                 const char *root);
void pg_debug_destroy(struct pg_debug *debug);

/* An error if a dwz, .dwp or .dwo file has changed since it was opened. No other thread may be using `debug`. */
struct pg_error *pg_debug_check_unchanged(const struct pg_debug *debug);

/* Lists the units. */
struct pg_error *pg_debug_open(struct pg_debug *debug);

/* After opening. NULL if no unit covers pc. */
struct pg_compile_unit *pg_debug_unit_at(const struct pg_debug *debug, uint32_t pc);

/* Fill the unit's subprograms, and its lines. */
struct pg_error *pg_compile_unit_index(struct pg_compile_unit *unit);
struct pg_error *pg_compile_unit_read_lines(struct pg_compile_unit *unit);

/* Opens and indexes what it needs. *ret is NULL outside every function. */
struct pg_error *pg_debug_subprogram_at(struct pg_debug *debug, uint32_t pc, struct pg_subprogram_range **ret);
