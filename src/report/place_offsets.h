/* Puts the counts of a profile by lines on source lines.
 *
 * A profile stores only the low 16 bits of a line's distance from its function's declaration, and no file. Adding that
 * offset to the declaration's line would be wrong for code that has no line, and for code from another file, such as
 * an #include within a function or a C++ member initialiser. So a count is put on a line only if the binary has code
 * of the function at exactly one position with that offset. */
#pragma once

#include "report/report.h"

/* Set `report`, and leave the rest zero. Release it with PG_AUTO_FREE, which frees its first member. */
struct pg_offset_placer {
    PG_VEC(struct pg_offset_position) positions; /* one for each of the report's counts */
    struct pg_report *report;
};

enum pg_code_kind {
    PG_CODE_INSTRUCTION = 1,
    PG_CODE_INLINED_CALL = 2,
    PG_CODE_INLINED_LOOP = 4, /* an inlined call whose code may have a loop */
};

/* Notes that the function has code at this position. */
void pg_offset_placer_add(struct pg_offset_placer *placer, uint32_t function, struct pg_report_position position,
                          enum pg_code_kind kind);

/* Fills the report's lines. */
void pg_offset_placer_finish(struct pg_offset_placer *placer);
