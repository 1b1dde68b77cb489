/* The speed-up that pairs of timings show, with its confidence interval.
 *
 * The estimate is the mean of the logarithms of the pairs' ratios, without their lowest and highest fifth, so that a
 * run that something else disturbed does not move it. Its interval is Student's, with the winsorized variance (Tukey
 * and McLaughlin, 1963). */
#pragma once

#include <stddef.h>

enum { PG_LEAST_PAIRS = 3 };

/* The costs of two runs, both above zero. */
struct pg_timing_pair {
    double before, after;
};

struct pg_speedup {
    double ratio, low, high; /* the cost before over the cost after; above 1 is faster */
    double before, after;    /* the median costs */
};

enum pg_speed_verdict { PG_SPEED_SAME, PG_SPEED_FASTER, PG_SPEED_SLOWER };

/* Needs PG_LEAST_PAIRS. The confidence lies between 0 and 1, and holds even if the caller adds pairs until the interval
 * is narrow: stopping there about doubles the risk, so the interval is computed for a quarter of the stated one. */
struct pg_speedup pg_speedup_estimate(const struct pg_timing_pair *pairs, size_t count, double confidence);

struct pg_interval_text {
    char text[64];
};

/* Such as "1.203x to 1.225x". It is "unbounded" if the pairs are too few for the confidence, and then `low` is 0 and
 * `high` is infinite. */
struct pg_interval_text pg_speedup_interval(const struct pg_speedup *speedup);

/* PG_SPEED_SAME if the interval includes 1. */
enum pg_speed_verdict pg_speedup_verdict(const struct pg_speedup *speedup);

/* The t for which Student's distribution has the given probability between -t and t. */
double pg_student_bound(size_t degrees_of_freedom, double probability);
