/* Telling whether two functions of one name are the same function of the source, also across binaries. */
#pragma once

#include "base/str_set.h"
#include "binary/dwarf/identity.h"

/* Where a function is defined. */
struct pg_definition {
    uint32_t file; /* an id of a struct pg_source_files, or 0 if the debug information names no file */
    uint32_t line;
};

struct pg_source_content {
    bool was_read;
    uint64_t size, hash; /* the size is 0 if the file is not on this machine */
};

/* The source files of any number of binaries, for one thread. A zeroed struct is empty. */
struct pg_source_files {
    struct pg_str_set paths; /* without "." and "..", so that every unit's way to spell a path gives one id */
    struct pg_table by_reference;
    PG_VEC(struct pg_source_content) contents; /* by id */
};

/* Gives the file's id, or 0. It fails if the unit's table of files is damaged. */
struct pg_error *pg_source_files_add(struct pg_source_files *files, struct pg_file_ref file, uint32_t *ret);

/* Whether two ids other than 0 stand for one file, or for copies of it that are both on this machine. */
bool pg_same_source_file(struct pg_source_files *files, uint32_t a, uint32_t b);

/* Takes two definitions with files. They are the same if they are at the same line of the same file. A C++ header may
 * also be in two directories that are not on this machine, as when a library's header was installed. */
bool pg_same_definition(struct pg_source_files *files, struct pg_str name, struct pg_definition a,
                        struct pg_definition b);

void pg_source_files_deinit(struct pg_source_files *files);
