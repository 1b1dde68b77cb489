/* The source files that the header of a unit's line table lists. */
#pragma once

#include "binary/dwarf/entry.h"

/* Gives a file's path, joined with its folder and the unit's, which the caller frees. *ret is NULL if the unit has no
 * line table, or if the index stands for no file, as 0 does before DWARF 5. */
struct pg_error *pg_file_table_path(const struct pg_dwarf_unit *unit, uint64_t index, char **ret);
