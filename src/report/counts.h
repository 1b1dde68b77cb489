/* Works out how often each line offset or probe of a function ran. A profile does not state that for its calls:
 *
 *  - Nesting a callee in its caller takes the calls out of the caller's count, so the callee's entries are added back.
 *  - By lines, nothing counts the entries of a callee that was inlined. A profile with full contexts adds the count of
 *    the callee's first line to the caller's own count at the call. That counts the line twice, so it is taken out
 *    again. It stands for the calls only if the binary shows that the callee has no loop. */
#pragma once

#include "report/report.h"

/* Adds the counts of one node to those of its function, on the side that is being added. */
void pg_report_add_counts(struct pg_report *report, uint32_t function, const struct pg_node *node);
