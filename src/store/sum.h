/* The weighted sum of all that was stored for one build.
 *
 * A weight is an integer and the sums have 128 bits. So the sums are exact, and the same in whatever order and on
 * however many machines they are added up. */
#pragma once

#include "store/file.h"

typedef unsigned __int128 pg_wide;

/* The weight of what is as new as the sum's reference time. */
#define PG_FULL_WEIGHT (UINT64_C(1) << 40)

struct pg_wide_entry {
    struct pg_tally_key key;
    pg_wide count;
};

struct pg_wide_tally {
    PG_VEC(struct pg_wide_entry) all;
    struct pg_table indexes; /* empty once the sum is sealed */
};

/* A zeroed sum is empty. */
struct pg_build_sum {
    char *name;         /* see tree.h */
    uint64_t reference; /* the time from which the ages were measured; 0 if the whole sum counts as the newest */
    pg_sorted_strings paths, hosts;
    uint64_t first, last; /* the times that the samples span */
    uint64_t intervals, recordings;
    uint64_t samples;         /* without weights */
    uint64_t from_the_future; /* files or recordings that are dated after tomorrow */
    uint64_t top_weight;      /* the largest weight that any part has */
    pg_wide weighted_samples, weighted_events;
    struct pg_wide_tally lists[PG_STORED_LISTS];
};

/* Saturates instead of wrapping. */
static inline void pg_wide_add(pg_wide *sum, pg_wide amount)
{
    if (__builtin_add_overflow(*sum, amount, sum))
        *sum = ~(pg_wide)0;
}

static inline void pg_wide_tally_add(struct pg_wide_tally *tally, struct pg_tally_key key, pg_wide count)
{
    uint32_t index = pg_table_find_or_push(&tally->indexes, pg_pack(key.from, key.to), key.end, &tally->all,
                                           (struct pg_wide_entry){key, 0});
    pg_wide_add(&tally->all.items[index].count, count);
}

/* Notes the times and periods of one more part, whose counts the caller adds. */
void pg_build_sum_note(struct pg_build_sum *sum, uint64_t start, uint64_t end, struct pg_periods periods,
                       uint64_t weight);

/* Adds all but the name and the reference time. `weight` is at most PG_FULL_WEIGHT, which leaves the counts as they
 * are. */
void pg_build_sum_add(struct pg_build_sum *to, const struct pg_build_sum *from, uint64_t weight);

/* Sorts the lists, and releases what only adding needs. Nothing may be added afterwards. */
void pg_build_sum_seal(struct pg_build_sum *sum);

/* Leaves the sum empty. */
void pg_build_sum_deinit(struct pg_build_sum *sum);

/* What to divide a sum's counts by so that they fit counters. The parts with the top weight then keep their counts,
 * unless there are too many events for that. */
pg_wide pg_build_sum_divisor(const struct pg_build_sum *sum);

/* The periods that go with those counts. */
struct pg_periods pg_build_sum_periods(const struct pg_build_sum *sum);

/* Rounds to the nearest. */
uint64_t pg_wide_divided(pg_wide count, pg_wide divisor);

/* Sorted by name and then by reference time. A zeroed list is empty. */
typedef PG_VEC(struct pg_build_sum) pg_build_sums;

/* Adds an empty sum if there is none of that name and reference time. The pointer is valid until the next call. */
struct pg_build_sum *pg_build_sum_named(pg_build_sums *sums, const char *name, uint64_t reference);

void pg_build_sums_deinit(pg_build_sums *sums);
