/* Which of a store's samples are wanted, and how much each weighs. */
#pragma once

#include <math.h>

#include "store/file.h"

#define PG_DEFAULT_HALF_LIFE 7.0

struct pg_store_query {
    double half_life; /* in days; 0 gives all samples the same weight */
    uint64_t since;   /* what ended before this time is left out */

    /* Unless `part_count` is 0, the series and recordings are dealt into that many parts, and only one is read. */
    uint64_t part, part_count;
};

/* Ages are whole days of UTC, so that adding a day's intervals up changes no weight. Only a half-life of less than a
 * day goes by the second. This gives the first of the times that weigh as much as `time`. */
static inline uint64_t pg_store_weighing_time(const struct pg_store_query *query, uint64_t time)
{
    if (query->half_life <= 0)
        return 0;
    return query->half_life >= 1 ? time - time % PG_DAY : time;
}

/* The weight, from 0 to 1, of what ended at `time` against what ended at `reference`. */
static inline double pg_store_decay(const struct pg_store_query *query, uint64_t time, uint64_t reference)
{
    time = pg_store_weighing_time(query, time);
    reference = pg_store_weighing_time(query, reference);
    return time >= reference ? 1 : exp2(-(double)(reference - time) / (double)PG_DAY / query->half_life);
}
