/* A unit's line table. libdw keeps only 24 bits of a discriminator, and pseudo-probes need all 32.
 *
 * The table stays encoded. One pass leaves bookmarks in it, from which the rows of any function are decoded. */
#pragma once

#include "binary/dwarf/ranges.h"

struct pg_row {
    uint32_t pc, line, column, discriminator;
};

typedef PG_VEC(struct pg_row) pg_rows;

struct pg_line_state {
    uint64_t address, offset;
    uint32_t line, column;
};

struct pg_sequence {
    uint32_t start, end;
    size_t first_bookmark, bookmark_count;
};

struct pg_lines {
    struct pg_str program, operand_counts;
    uint8_t address_scale, opcode_base, line_range;
    struct {
        uint32_t address, line;
    } steps[256]; /* of the special opcodes */
    struct pg_text text;
    PG_VEC(struct pg_sequence) sequences; /* by end */
    PG_VEC(struct pg_line_state) bookmarks;
};

/* Fills a zeroed table from the program at `offset` of .debug_line. */
struct pg_error *pg_lines_read(struct pg_lines *lines, const struct pg_dwarf *file, uint64_t offset,
                               struct pg_text text);
void pg_lines_deinit(struct pg_lines *lines);

/* Replaces the contents of `ret` with rising rows, the first at the range's start. A gap has line 0. */
void pg_lines_rows(const struct pg_lines *lines, struct pg_range range, pg_rows *ret);

/* The line of one of the rows for the address pc, which are numbered from 0 by their view. 0 if there is none. */
uint32_t pg_lines_line_of_view(const struct pg_lines *lines, uint32_t pc, uint64_t view);
