/* Counts by a key of up to three pcs. Unlike a set of counters, a tally adds each count to its key's sum at once, so
 * its memory follows the distinct keys and not the samples. */
#pragma once

#include "base/count.h"
#include "base/table.h"
#include "base/vec.h"

/* Each tally says what the members mean. Those that it does not use are 0. */
struct pg_tally_key {
    uint32_t from, to, end;
};

struct pg_tallied {
    struct pg_tally_key key;
    uint64_t count;
};

/* A zeroed tally is empty. */
struct pg_tally {
    PG_VEC(struct pg_tallied) all; /* in the order of arrival, until it is sorted */
    struct pg_table indexes;
};

void pg_tally_add(struct pg_tally *tally, struct pg_tally_key key, uint64_t count);

/* Adds all of `from`, and leaves that empty. */
void pg_tally_take(struct pg_tally *to, struct pg_tally *from);

void pg_tally_multiply(struct pg_tally *tally, uint64_t factor);

/* Rounds as pg_count_divided does. */
void pg_tally_divide(struct pg_tally *tally, uint64_t divisor);

/* By `from`, then `to`, then `end`. Nothing may be added afterwards. */
void pg_tally_sort(struct pg_tally *tally);

/* Leaves the tally empty. */
void pg_tally_deinit(struct pg_tally *tally);
#define PG_AUTO_TALLY PG_CLEANUP(pg_tally_deinit)
