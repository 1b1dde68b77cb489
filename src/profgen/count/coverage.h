/* How often each piece of code ran, from ranges that may overlap. The ranges 0-5:2 and 3-9:1 cover 0 to 2 twice, 3 to 5
 * three times, and 6 to 9 once. */
#pragma once

#include "base/sort.h"
#include "binary/dwarf/ranges.h"
#include "counters/counter_set.h"

struct pg_counted_range {
    struct pg_range range;
    uint64_t count;
};

/* A zeroed struct is empty, and can be used again and again. */
struct pg_coverage {
    PG_VEC(struct pg_counted_range) ranges; /* rising and disjoint */
    pg_keyeds open;                         /* a heap of the ends and counts of the ranges that cover the pc at hand */
};

/* Replaces the coverage with that of these ranges, which are sorted by `from`. Code that only ranges with a count of 0
 * cover is listed too. */
void pg_coverage_sum(struct pg_coverage *coverage, struct pg_counter_slice ranges);

/* The index of the first of the coverage's ranges that ends after pc. */
size_t pg_coverage_from(const struct pg_coverage *coverage, uint32_t pc);

/* The same, but quick if the result is near the guess. */
size_t pg_coverage_near(const struct pg_coverage *coverage, size_t guess, uint32_t pc);

void pg_coverage_deinit(struct pg_coverage *coverage);
