/* Tells whether a file that the debug information refers to is a function's own source file. */
#pragma once

#include "report/report.h"

/* A cache of base names, since finding a file's path means reading its unit's whole file table. Set `report`, and leave
 * the rest zero. */
struct pg_file_names {
    struct pg_report *report;
    struct pg_table ids; /* from a unit's address and a file's number to a name in the report's `strings` */
};

void pg_file_names_deinit(struct pg_file_names *names);

/* Gives the file's base name as an id in the report's `strings`, or 0 if the file is that of the function or is
 * unknown. Files are compared by base name, because units can reach one header by different paths. */
struct pg_error *pg_file_name_if_other(struct pg_file_names *names, const struct pg_report_function *function,
                                       struct pg_file_ref file, uint32_t *ret);
