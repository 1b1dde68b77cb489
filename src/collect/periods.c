#include "collect/periods.h"

#include <math.h>

#include "base/count.h"

enum { STEPS = PG_PERIOD_STEPS_PER_DOUBLING, STEP_BITS = 4, BUCKETS = 64 * STEPS };
_Static_assert(STEPS == 1 << STEP_BITS, "a step is chosen by the bits after a period's highest");

/* Two equal phases whose periods differ by a factor of 2 give 17%. Periods that stray by up to 40% give 10%. */
static const double large_distortion = 0.15;

void pg_periods_add(struct pg_period_histogram *histogram, const struct pg_batch *batch)
{
    PG_EACH (sample, &batch->samples) {
        if (!sample->period)
            continue;
        unsigned zeros = (unsigned)__builtin_clzll(sample->period);
        uint64_t step = (sample->period << zeros >> (63 - STEP_BITS)) % STEPS;
        pg_count_add(&histogram->samples[(uint64_t)(63 - zeros) * STEPS + step], sample->repeats);
    }
}

static double period_of(int bucket)
{
    return ldexp(1 + (double)(bucket % STEPS) / (double)STEPS, bucket / STEPS);
}

double pg_periods_distortion(const struct pg_period_histogram *histograms, size_t count)
{
    struct pg_period_histogram sum = {0};
    double samples = 0, events = 0, moved = 0;
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        for (size_t i = 0; i < count; i++)
            pg_count_add(&sum.samples[bucket], histograms[i].samples[bucket]);
        samples += (double)sum.samples[bucket];
        events += (double)sum.samples[bucket] * period_of(bucket);
    }
    for (int bucket = 0; bucket < BUCKETS; bucket++)
        if (sum.samples[bucket])
            moved += (double)sum.samples[bucket] * fabs(period_of(bucket) / events - 1 / samples) / 2;
    return moved;
}

void pg_periods_warn(const struct pg_period_histogram *histograms, size_t count, const char *name,
                     pg_warnings *warnings)
{
    double distortion = pg_periods_distortion(histograms, count);
    if (distortion > large_distortion)
        pg_warn(warnings,
                "the periods of the samples in %s vary so much that up to %.0f%% of the counts go to the wrong code\n"
                "every sample counts the same; record with a fixed period, such as -c 100003, and not at a frequency",
                name, 100 * distortion);
}
