/* The source files that the header of a unit's line table lists. */
#pragma once

#include "binary/dwarf/entry.h"

/* Joined with its folder and the unit's. NULL if there is no such file, or the table is damaged. The caller frees it.
 */
char *pg_file_table_path(const struct pg_unit *unit, uint64_t index);
