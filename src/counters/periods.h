/* The periods of the samples behind a set of counters.
 *
 * A sample stands for the events since the sample before it, so it adds its period to each of its counters. Such counts
 * in events add up exactly across threads, recordings and hosts. Only the last step divides them by the mean period,
 * which gives counts in samples. If all periods are equal, every sample then counts as one.
 *
 *     3 samples of period 100 in f, and 1 of period 500 in g
 *     in events:     f 300, g 500     the mean period is 800 / 4 = 200
 *     in samples:    f 2,   g 3
 *
 * A sample without a period weighs as much as the mean period. */
#pragma once

#include "base/count.h"
#include "base/error.h"

/* Zeroed if no sample has a period. The counts are then in samples from the start. */
struct pg_periods {
    uint64_t samples, events;
    uint64_t unit; /* the greatest common divisor of the periods, which divides every count */
};

void pg_periods_add(struct pg_periods *to, struct pg_periods from);

/* What a sample adds to its counters. `period` is 0 if the sample has none. */
static inline uint64_t pg_periods_weight(uint64_t period, uint64_t repeats)
{
    return period ? pg_count_times(period, repeats) : repeats;
}

static inline void pg_periods_add_sample(struct pg_periods *to, uint64_t period, uint64_t repeats)
{
    if (period)
        pg_periods_add(to, (struct pg_periods){repeats, pg_count_times(period, repeats), period});
}

/* 1 if no sample has a period. */
static inline uint64_t pg_periods_mean(struct pg_periods periods)
{
    return periods.samples ? pg_count_divided(periods.events, periods.samples) : 1;
}

/* Fails if there are so many events that counts may have overflowed. `inputs` names the input in the message. */
struct pg_error *pg_periods_check(struct pg_periods periods, const char *inputs);
