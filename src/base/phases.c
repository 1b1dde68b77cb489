#include "base/phases.h"

#include <string.h>
#include <time.h>

#include "base/assert.h"

static _Thread_local struct pg_phase_timer *running;

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

double pg_seconds_now(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

static struct pg_phase_time read_clocks(void)
{
    return (struct pg_phase_time){NULL, pg_seconds_now(), seconds_on(CLOCK_PROCESS_CPUTIME_ID)};
}

static void end_phase(struct pg_phase_timer *timer)
{
    struct pg_phase_time now = read_clocks(), *phase = &timer->items[timer->current];
    phase->wall_seconds += now.wall_seconds - timer->began.wall_seconds;
    phase->cpu_seconds += now.cpu_seconds - timer->began.cpu_seconds;
    timer->began = now;
}

void pg_phase_timer_start(struct pg_phase_timer *timer, const char *name)
{
    *timer = (struct pg_phase_timer){.items[0].name = name, .count = 1, .began = read_clocks()};
    running = timer;
}

void pg_phase_timer_stop(struct pg_phase_timer *timer)
{
    if (running != timer)
        return;
    end_phase(timer);
    running = NULL;
}

void pg_phase(const char *name)
{
    struct pg_phase_timer *timer = running;
    if (!timer)
        return;
    end_phase(timer);
    size_t index = 0;
    while (index < timer->count && strcmp(timer->items[index].name, name) != 0)
        index++;
    PG_ASSERT(index < PG_MAX_PHASES);
    if (index == PG_MAX_PHASES)
        return;
    if (index == timer->count)
        timer->items[timer->count++].name = name;
    timer->current = index;
}

struct pg_phase_timer *pg_phase_timer_exchange(struct pg_phase_timer *timer)
{
    struct pg_phase_timer *earlier = running;
    running = timer;
    return earlier;
}
