/* The kernel's clocks. All times are in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

enum { PG_MILLISECOND = 1000000, PG_SECOND = 1000 * PG_MILLISECOND };

static inline uint64_t pg_nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * PG_SECOND + (uint64_t)time.tv_nsec;
}

static inline double pg_seconds(uint64_t time)
{
    return (double)time / 1e9;
}

static inline uint64_t pg_clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return pg_nanoseconds(now);
}

static inline uint64_t pg_now(void)
{
    return pg_clock_read(CLOCK_MONOTONIC);
}

/* The CPU time of the calling thread. */
static inline uint64_t pg_own_cpu_time(void)
{
    return pg_clock_read(CLOCK_THREAD_CPUTIME_ID);
}
