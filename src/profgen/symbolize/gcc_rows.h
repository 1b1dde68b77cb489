/* The rows of gcc's line table for one body, each with the inlined call that it belongs to.
 *
 * When gcc optimises, it writes two kinds of rows. A row with is_stmt marks the point where a statement begins, even if
 * the statement's instructions were moved or removed, so one pc often has several of them. The other rows say where
 * instructions came from.
 *
 * DWARF gives the inlined call of an instruction, but not that of a statement's row. The row belongs to one of the
 * calls whose ranges hold or touch its pc, and its file and line tell to which. */
#pragma once

#include "base/sort.h"
#include "profgen/symbolize/gcc_names.h"

struct pg_gcc_row {
    struct pg_row row;
    uint32_t scope; /* or PG_NO_SCOPE */
    bool is_statement;
};

struct pg_gcc_scope {
    uint32_t path, first_line;
    struct pg_scope_start start;
};

/* The rows, and the memory that is reused from one body to the next. A zeroed struct is ready. */
struct pg_gcc_rows {
    PG_VEC(struct pg_gcc_row) all;
    PG_VEC(struct pg_gcc_scope) scopes;
    pg_keyeds borders; /* the pc at which a scope's range starts or ends, and the scope */
    pg_ranges ranges;
};

/* Replaces rows->all. It is left empty if the body has no rows that only mark a statement, as when gcc did not optimise
 * or was given -g1. The body's line table must have its details. */
struct pg_error *pg_gcc_rows_read(struct pg_gcc_rows *rows, struct pg_gcc_namer *namer, const struct pg_body *body);

void pg_gcc_rows_deinit(struct pg_gcc_rows *rows);
