/* A unit's line table, decoded into rows.
 *
 * libdw keeps only 24 bits of a discriminator, and pseudo-probes need all 32. It is also several times slower;
 * tests/probes/libdw_check.c checks that both give the same rows, and times them. */
#pragma once

#include "binary/dwarf/line_program.h"
#include "binary/dwarf/sections.h"

/* Adjacent code that has rows. The first is at its start, and their pcs never fall. */
struct pg_sequence {
    struct pg_range range;
    size_t first_row, row_count;
};

/* A zeroed table is empty. */
struct pg_lines {
    pg_rows rows;
    PG_VEC(struct pg_sequence) sequences; /* by end, without those of code that the linker dropped */
    bool wants_details;                   /* set it before reading */
    pg_row_details details;               /* if so, one for each row */
};

/* Replaces the contents of `lines`, whose memory it reuses, with the table at `offset` of .debug_line. Unless `needed`
 * is NULL, it may leave out the rows outside those ranges, whose starts may not fall. */
struct pg_error *pg_lines_read(struct pg_lines *lines, const struct pg_dwarf_sections *sections, uint64_t offset,
                               struct pg_text text, const pg_ranges *needed);
void pg_lines_deinit(struct pg_lines *lines);

/* Replaces the contents of `ret` with the rows for a range that is not empty. Their pcs rise, and the first is at the
 * range's start. Of several rows for one pc the last counts, and code between sequences gets a row with line 0. */
void pg_lines_rows(const struct pg_lines *lines, struct pg_range range, pg_rows *ret);

/* Gives the indexes of all the rows that start in a range, up to the end of the first sequence that overlaps it. */
void pg_lines_all_rows(const struct pg_lines *lines, struct pg_range range, size_t *first, size_t *end);

/* For a table with `wants_details`, gives the file number of the row that holds at pc. False if there is no such row.
 */
bool pg_lines_file_at(const struct pg_lines *lines, uint32_t pc, uint32_t *ret);

/* GCC numbers the rows for one pc from 0, and calls them views. This gives the line of one, or 0 if there is none. */
uint32_t pg_lines_line_of_view(const struct pg_lines *lines, uint32_t pc, uint64_t view);

/* For a table with `wants_details`, gives the file number of such a row. False if there is none. */
bool pg_lines_file_of_view(const struct pg_lines *lines, uint32_t pc, uint64_t view, uint32_t *ret);
