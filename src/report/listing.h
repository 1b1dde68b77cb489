/* Each function's counts beside its source text. */
#pragma once

#include "base/json.h"
#include "report/report.h"

/* Adds {function, file, rows, unplaced} to the open array, for each function that has lines. A row is [line, text]
 * and, if the profile has them, its counts. Counts without a line of text are unplaced: [place, counts...]. */
void pg_report_listings(const struct pg_report *report, const struct pg_report_order *order, struct pg_json *json);
