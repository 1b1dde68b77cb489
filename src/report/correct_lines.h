/* Checks the source lines of a report against the binary's line tables.
 *
 * A profile stores only the low 16 bits of a line's distance from its function's declaration, and no file. So adding
 * that offset to the declaration's line gives a wrong line for code that comes from another file, as it does after an
 * #include within a function, or where the optimiser moved an instruction out of an inlined call. */
#pragma once

#include "binary/dwarf/debug.h"
#include "report/report.h"

/* Gives each counted line the number and the file that the line tables have for it. Lines that they lack stay as they
 * are. Only the units with a flag in `used_units` are read, and those must be indexed. */
struct pg_error *pg_report_correct_lines(struct pg_report *report, struct pg_debug *debug, const bool *used_units);
