/* Reads the binary's code and line tables, and hands them to place_offsets.h or place_probes.h. */
#pragma once

#include "binary/binary.h"
#include "binary/probes/probes.h"
#include "report/report.h"

/* Fills the report's lines, for the functions with the status PG_REPORT_HAS_SOURCE. `probes` is NULL for a profile by
 * lines. Only the units with a flag in `used_units` are read, and those must be indexed. */
struct pg_error *pg_report_read_code(struct pg_report *report, const struct pg_binary *binary,
                                     const struct pg_probes *probes, const bool *used_units);
