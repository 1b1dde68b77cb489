/* The distribution of a profile's counts, from which hot and cold are judged. */
#pragma once

#include "profile/profile.h"

#define PG_CUTOFF_SCALE 1000000
enum { PG_CUTOFF_COUNT = 16 };
enum { PG_SUMMARY_HOT = 990000, PG_SUMMARY_COLD = 999999 }; /* the cutoffs of clang */

/* Taking the lines from the hottest down, it takes `counts` of them to reach `cutoff` millionths of the sum of all
 * counts. The last one taken has the count `least`. */
struct pg_cutoff {
    uint32_t cutoff;
    uint64_t least, counts;
};

struct pg_summary {
    uint64_t total, max; /* the sum of the counts of all lines, and the largest of them */
    uint64_t max_head;
    uint64_t counts; /* the number of lines */
    uint64_t functions;
    struct pg_cutoff cutoffs[PG_CUTOFF_COUNT];
};

/* Uses up to `threads` threads. The full contexts of a function are summed line by line, and count as one function.
 * Changes no count, but may reorder the top level. */
void pg_summary_of(struct pg_profile *profile, unsigned threads, struct pg_summary *ret);

/* How many functions have a profile of their own: at the top level, or as the innermost frame of a full context. One
 * that occurs only as an inlinee does not count. This is the figure that every command reports as "functions". */
uint64_t pg_profile_function_count(const struct pg_profile *profile, unsigned threads);

/* Returns the `least` of the first stored cutoff that is not below `cutoff`, which may be up to 999999. For a cutoff of
 * 0 it returns UINT64_MAX, so that no count is hot. */
uint64_t pg_summary_threshold(const struct pg_summary *summary, uint32_t cutoff);
