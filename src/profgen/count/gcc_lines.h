/* How often each statement ran, from the marks of symbolize/gcc_rows.h.
 *
 * gcc applies a profile before most of its optimisations, and gives each block the largest count among its statements.
 * So a count must be that of the statement in the source. Instructions are poor evidence of that, since gcc hoists them
 * into hotter blocks, merges them and removes them. The mark at the start of a statement stays in its block, and is
 * copied when the block is. So the marks of statements decide, and instructions count only for a place without one. */
#pragma once

#include "profgen/count/coverage.h"
#include "profgen/symbolize/source_index.h"

struct pg_gcc_counting {
    const struct pg_code *code;
    const struct pg_coverage *coverage;
    struct pg_counter_slice ranges; /* from which the coverage was summed */
    uint32_t release;               /* of the gcc that built the code and will read the profile */
};

struct pg_gcc_line {
    uint32_t frame; /* an index of the body's frames */
    pg_location location;
    uint64_t count;
};

typedef PG_VEC(struct pg_gcc_line) pg_gcc_lines;

/* Appends the count of each place that the body's marks have, once. Code outside the coverage gives nothing. */
void pg_count_gcc_lines(const struct pg_gcc_counting *counting, const struct pg_indexed_body *body, pg_gcc_lines *ret);
