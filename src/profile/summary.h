/* The distribution of a profile's counts, from which hot and cold are judged. */
#pragma once

#include "profile/profile.h"

#define PG_CUTOFF_SCALE 1000000
enum { PG_CUTOFF_COUNT = 16 };
enum { PG_SUMMARY_HOT = 990000, PG_SUMMARY_COLD = 999999 }; /* the cutoffs of clang */

/* The `counts` largest counts, of which `least` is the smallest, make up `cutoff` millionths of the total. */
struct pg_cutoff {
    uint32_t cutoff;
    uint64_t least, counts;
};

struct pg_summary {
    uint64_t total, max, max_head, counts, functions;
    struct pg_cutoff cutoffs[PG_CUTOFF_COUNT];
};

/* The contexts of a function count as one. Changes no count. */
void pg_summary_of(struct pg_profile *profile, struct pg_summary *ret);

/* The same after pg_profile_sort_top. It changes nothing and reads no name, so other threads may read meanwhile. */
void pg_summary_of_sorted(const struct pg_profile *profile, struct pg_summary *ret);

/* How many functions have a profile of their own: at the top level, or as the innermost frame of a full context. One
 * that occurs only as an inlinee does not count. This is the figure that every command reports as "functions". */
uint64_t pg_profile_function_count(const struct pg_profile *profile);

/* The least count at the first cutoff that is at least this one, which may be up to 999999. UINT64_MAX for 0. */
uint64_t pg_summary_threshold(const struct pg_summary *summary, uint32_t cutoff);
