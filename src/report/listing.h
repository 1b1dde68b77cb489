/* Each function's counts beside its source text. */
#pragma once

#include "base/json.h"
#include "report/report.h"

/* Adds an object to the open array for each function that has counted lines, and counts the unreadable files in
 * `missing`. The object has these members:
 *
 *     function   the function's rank in `order`
 *     file       the path that was read or tried, or "" if none is known
 *     problem    only if something is amiss: a key of the explanations in page/listing.js, perhaps with a `detail`
 *     rows       [line number, text], followed by each side's count if the line has counts
 *     unplaced   [where, counts...] for the counts that no row shows. `where` is {file, line} for a line of another
 *                file, or a probe's index, or a line offset, or {} for code that has no line. */
void pg_report_listings(const struct pg_report *report, const struct pg_report_order *order, struct pg_json *json,
                        struct pg_missing_sources *missing);
