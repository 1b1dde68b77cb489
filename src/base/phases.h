/* Where the time of a job goes: the wall and CPU time of each of its phases.
 *
 * Whoever runs the job starts a timer, and the code below marks where each phase begins with pg_phase. The phases
 * follow one another without gaps, so their times add up to the job's. Nothing here allocates or fails. */
#pragma once

#include <stddef.h>

enum { PG_MAX_PHASES = 32 };

struct pg_phase_time {
    const char *name;
    double wall_seconds;
    double cpu_seconds; /* of all threads of the process */
};

struct pg_phase_timer {
    struct pg_phase_time items[PG_MAX_PHASES]; /* in the order in which they first began */
    size_t count;

    size_t current;
    struct pg_phase_time began; /* the clocks when the current phase began */
};

/* Makes a zeroed timer receive the calling thread's marks, and begins its first phase. */
void pg_phase_timer_start(struct pg_phase_timer *timer, const char *name);

/* Ends the current phase and the marking. Does nothing unless this timer is the one that runs, so it suits PG_CLEANUP.
 */
void pg_phase_timer_stop(struct pg_phase_timer *timer);

/* Ends the current phase and begins another, whose name must be a string literal. A phase that comes again adds to its
 * earlier time. A mark costs a system call, so keep it out of loops. It is ignored when no timer runs, and inside the
 * tasks of base/threads.h, where several things happen at once. */
void pg_phase(const char *name);

/* For base/threads.c: makes another timer, or none, receive the calling thread's marks, and returns the earlier one. */
struct pg_phase_timer *pg_phase_timer_exchange(struct pg_phase_timer *timer);

/* Seconds on a clock that never jumps. */
double pg_seconds_now(void);
