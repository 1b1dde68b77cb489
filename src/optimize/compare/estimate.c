#include "optimize/compare/estimate.h"

#include <math.h>
#include <stdio.h>

#include "base/memory.h"

/* An interval that reaches further than this factor to each side of the estimate says nothing. */
static const double WIDEST_FACTOR = 1000;

/* The probability between -t and t, where t = sqrt(degrees) * tan(angle). For whole degrees of freedom it is a finite
 * series in the angle's cosine (Abramowitz and Stegun, 26.7.3 and 26.7.4). */
static double student_probability(size_t degrees, double angle)
{
    bool odd = degrees % 2;
    double cosine = cos(angle), term = odd ? cosine : 1, sum = 0;
    for (size_t power = odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double pg_student_bound(size_t degrees_of_freedom, double probability)
{
    double low = 0, high = M_PI_2;
    for (int halvings = 0; halvings < 40; halvings++) {
        double middle = (low + high) / 2;
        *(student_probability(degrees_of_freedom, middle) < probability ? &low : &high) = middle;
    }
    return sqrt((double)degrees_of_freedom) * tan(high);
}

static int compare_numbers(const void *a, const void *b)
{
    return PG_COMPARE(*(const double *)a, *(const double *)b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_numbers);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The sum of squared deviations, after the `cut` values at each end have been replaced by the nearest that remains. */
static double winsorized_squares(const double *sorted, size_t count, size_t cut)
{
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double value = sorted[PG_MIN(PG_MAX(i, cut), count - 1 - cut)] - sorted[count / 2];
        sum += value;
        squares += value * value;
    }
    return fmax(squares - sum * sum / (double)count, 0);
}

struct pg_speedup pg_speedup_estimate(const struct pg_timing_pair *pairs, size_t count, double confidence)
{
    struct pg_speedup speedup;
    PG_AUTO_FREE double *values = pg_alloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = pairs[i].before;
    speedup.before = median(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = pairs[i].after;
    speedup.after = median(values, count);

    for (size_t i = 0; i < count; i++)
        values[i] = log(pairs[i].before / pairs[i].after);
    qsort(values, count, sizeof *values, compare_numbers);
    size_t cut = count / 5, kept = count - 2 * cut;
    double mean = 0;
    for (size_t i = cut; i < count - cut; i++)
        mean += values[i] / (double)kept;
    double standard_error = sqrt(winsorized_squares(values, count, cut) / (double)(kept * (kept - 1)));
    double margin = pg_student_bound(kept - 1, 1 - (1 - confidence) / 4) * standard_error;
    speedup.ratio = exp(mean);
    speedup.low = exp(mean - margin);
    speedup.high = exp(mean + margin);
    if (speedup.low < 1 && speedup.high > 1 && margin > log(WIDEST_FACTOR)) {
        speedup.low = 0;
        speedup.high = INFINITY;
    }
    return speedup;
}

struct pg_interval_text pg_speedup_interval(const struct pg_speedup *speedup)
{
    struct pg_interval_text ret = {"unbounded"};
    if (isfinite(speedup->high))
        snprintf(ret.text, sizeof ret.text, "%.3fx to %.3fx", speedup->low, speedup->high);
    return ret;
}

enum pg_speed_verdict pg_speedup_verdict(const struct pg_speedup *speedup)
{
    if (speedup->low > 1)
        return PG_SPEED_FASTER;
    return speedup->high < 1 ? PG_SPEED_SLOWER : PG_SPEED_SAME;
}
