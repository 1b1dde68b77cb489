/* The opcodes of a line table, and the state machine that turns them into rows.
 *
 * A program is a series of sequences, usually one for each section of the unit's object file. The machine starts afresh
 * with each, so any sequence can be run alone once its start is known. */
#pragma once

#include "base/cursor.h"
#include "binary/text.h"

/* The source position of the code from pc on. Line 0 means that it has none. */
struct pg_row {
    uint32_t pc, line, column, discriminator;
};

typedef PG_VEC(struct pg_row) pg_rows;

/* What most readers of a row have no use for. */
struct pg_row_detail {
    uint32_t file;
    bool is_statement; /* DWARF's is_stmt */
};

typedef PG_VEC(struct pg_row_detail) pg_row_details;

struct pg_line_program {
    struct pg_text text;
    struct pg_str opcodes, operand_counts;
    uint8_t address_scale, first_special;
    bool starts_as_statement;
    struct {
        uint32_t address, line;
    } special[256]; /* what each special opcode adds, and DW_LNS_copy */
    bool ends_usual_row[256];
};

/* Reads the header of the table at the cursor. False if it is damaged. */
bool pg_line_program_open(struct pg_cursor in, struct pg_text text, struct pg_line_program *ret);

/* The cursors below point to the start of a sequence in the program's opcodes. Damage sets their `failed` flag. */

/* The pc of the sequence's first row, or PG_EXTERNAL. */
uint32_t pg_line_program_first_pc(const struct pg_line_program *program, struct pg_cursor in);

/* Runs the sequence to its end, or to its first row at or after `limit`, and leaves the cursor there. Appends the rows
 * before that, whose pcs never fall, and their details unless `details` is NULL. Returns the range that they cover.
 * For a sequence that does not start in the text it appends nothing, and the range is empty. */
struct pg_range pg_line_program_run(const struct pg_line_program *program, struct pg_cursor *in, uint32_t limit,
                                    pg_rows *rows, pg_row_details *details);

/* Moves the cursor past the sequence, about ten times as fast as running it. False if it cannot, because the program
 * is damaged or has opcodes of a vendor's own. */
bool pg_line_program_skip(const struct pg_line_program *program, struct pg_cursor *in);
