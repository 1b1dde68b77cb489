/* Sample counts saturate instead of wrapping. */
#pragma once

#include <stdint.h>

static inline void pg_count_add(uint64_t *count, uint64_t amount)
{
    if (__builtin_add_overflow(*count, amount, count))
        *count = UINT64_MAX;
}

static inline uint64_t pg_count_times(uint64_t count, uint64_t factor)
{
    return __builtin_mul_overflow(count, factor, &count) ? UINT64_MAX : count;
}

/* Rounds to the nearest, but code that ran never gets the count 0. */
static inline uint64_t pg_count_divided(uint64_t count, uint64_t divisor)
{
    uint64_t quotient = count / divisor, remainder = count % divisor;
    return quotient + (remainder && (!quotient || remainder >= divisor - remainder));
}
