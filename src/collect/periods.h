/* How much the periods of a recording's samples vary.
 *
 * Every sample counts as one, as in llvm-profgen. That is right if each stands for the same number of events. But at a
 * fixed frequency the kernel shortens the period where events are rare, so slow code gets more than its share. */
#pragma once

#include "base/warnings.h"
#include "perf/samples.h"

enum { PG_PERIOD_STEPS_PER_DOUBLING = 16 };

/* The numbers of samples, by the logarithm of their periods. A zeroed one is empty. */
struct pg_period_histogram {
    uint64_t samples[64 * PG_PERIOD_STEPS_PER_DOUBLING];
};

/* Samples that state no period are left out. */
void pg_periods_add(struct pg_period_histogram *histogram, const struct pg_batch *batch);

/* The share of all weight that would move to other samples if each were weighted by its period, from 0 to 1. */
double pg_periods_distortion(const struct pg_period_histogram *histograms, size_t count);

/* Warns if the distortion is large. `name` is the recording's. */
void pg_periods_warn(const struct pg_period_histogram *histograms, size_t count, const char *name,
                     pg_warnings *warnings);
