#include "counters/periods.h"

#include <stddef.h>

/* A sample adds its period once for each of its branches, and this leaves room for 128 of them. */
#define MAX_EVENTS (UINT64_C(1) << 57)

static uint64_t greatest_common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        uint64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return a;
}

void pg_periods_add(struct pg_periods *to, struct pg_periods from)
{
    pg_count_add(&to->samples, from.samples);
    pg_count_add(&to->events, from.events);
    if (to->unit != from.unit && to->unit != 1)
        to->unit = greatest_common_divisor(to->unit, from.unit);
}

struct pg_error *pg_periods_check(struct pg_periods periods, const char *inputs)
{
    if (periods.events <= MAX_EVENTS)
        return NULL;
    return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_IGNORE_PERIODS,
                           "the periods of the samples in %s add up to more than 2^57, which is the limit\n"
                           "convert fewer recordings at a time, and merge the profiles",
                           inputs);
}
