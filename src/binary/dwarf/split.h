/* Split DWARF: the entries behind a skeleton unit, in a .dwo file or a .dwp package. */
#pragma once

#include "binary/dwarf/unit.h"

struct pg_package {
    struct pg_elf *elf; /* NULL if there is no package */
    struct pg_dwarf_sections sections;
    struct pg_str index;
};

struct pg_split {
    struct pg_elf *elf; /* NULL for a unit of the package */
    struct pg_dwarf file;
};

struct pg_error *pg_package_open(struct pg_package *package, const char *path, unsigned threads);
void pg_package_deinit(struct pg_package *package);

/* Fills a zeroed pg_split, and finds the unit of an opened skeleton in it. The error has the kind PG_ERROR_NOT_FOUND if
 * the unit is in no package and its .dwo file is missing or from another build. */
struct pg_error *pg_split_open(struct pg_split *split, const struct pg_dwarf_unit *skeleton,
                               const struct pg_package *package, struct pg_dwarf_unit **ret);
void pg_split_deinit(struct pg_split *split);
