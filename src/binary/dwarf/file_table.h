/* The source files that the header of a unit's line table lists. */
#pragma once

#include "binary/dwarf/identity.h"

/* Gives a file's path, joined with its directory and the unit's directory. The caller frees the path. *ret is NULL if
 * `file` has no unit, if the unit has no line table, or if the number stands for no file, as 0 does before DWARF 5. Any
 * thread may ask. */
struct pg_error *pg_file_ref_path(struct pg_file_ref file, char **ret);

struct pg_file_md5 {
    bool is_known; /* only DWARF 5 can hold it, and GCC does not write it */
    uint8_t bytes[16];
};

/* Gives the MD5 digest that the file's contents had when it was compiled. Thread-safe. */
struct pg_error *pg_file_ref_md5(struct pg_file_ref file, struct pg_file_md5 *ret);
