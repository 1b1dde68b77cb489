/* How often to sample and how far to look each time, and the counts of what came of it. All workers share one pace,
 * without a lock.
 *
 * The profile is only as even as the windows are, so their length follows averages over the whole recording. Only the
 * share of ticks that are used reacts quickly, and the window of a used tick is lengthened for those that were not.
 *
 * A system call cuts a window short. The missing part is taken up again when a later tick of that thread comes just as
 * a system call returns, which happens often, because interrupts wait during the last part of one. If too much stays
 * missing, the windows get shorter. */
#pragma once

#include <stdatomic.h>

#include "record/options.h"
#include "record/software/bursts.h"

/* What became of a tick. */
enum pg_tick_outcome {
    PG_TICK_USED,
    PG_TICK_SKIPPED,         /* to stay within the budget */
    PG_TICK_LATE,            /* the thread ran on, or ended, before its copy was complete */
    PG_TICK_REFUSED,         /* the kernel did not permit reading the thread's memory */
    PG_TICK_OTHER_MODE,      /* the thread runs 32-bit code, say */
    PG_TICK_BLOCKED,         /* the emulator could not get as far as two branches */
    PG_TICK_AT_RETURN,       /* it fell due in a system call, and came as that returned */
    PG_TICK_NEEDS_REGISTERS, /* the code reads a register that the tick did not carry */
    PG_TICK_OUTCOMES
};

enum { PG_PACE_THREAD_SLOTS = 1024, PG_PACE_CUT_OFF_PARTS = 16 };

struct pg_pace {
    uint64_t frequency;            /* samples for each second of user time */
    uint64_t period;               /* nanoseconds of a thread's CPU time from one tick to the next */
    uint64_t first_tick;           /* the shortest time that a new thread had to run for its first tick */
    double min_bursts, max_bursts; /* for each tick; the fewer where system calls come close together */
    bool has_fixed_rate;           /* the user has given a frequency */
    double spread;                 /* a window may be this many times as long as its bursts */
    double budget;                 /* the share of the program's CPU time that sampling may cost; 0 for no limit */
    double min_share;              /* see pg_pace_share */

    atomic_uint_least64_t outcomes[PG_TICK_OUTCOMES];
    atomic_uint_least64_t duration, branches; /* in all windows */
    atomic_int_least64_t lost_duration;       /* that was cut off the windows, and not taken up again */
    atomic_uint_least64_t cost;               /* nanoseconds that the program has lost */

    atomic_uint possible_spread; /* a mechanism lowers this if it cannot hold a thread still for long windows */

    _Atomic double
        cpu_periods; /* periods of CPU time for each tick: above 1 by as much as the program runs in the kernel */

    /* Recent averages, in nanoseconds: what any tick costs, and what using one adds to that. */
    atomic_uint_least64_t tick_cost, use_cost;

    /* For each hash of a thread's id, the durations by which system calls have cut its windows short, or 0. They are
     * kept apart, because each belongs to the code just after a call: two short parts do not cover what one long part
     * does. */
    atomic_uint cut_off[PG_PACE_THREAD_SLOTS][PG_PACE_CUT_OFF_PARTS];
};

void pg_pace_init(struct pg_pace *pace, const struct pg_record_options *options);

/* Tells the pace all the CPU time that the program has used so far, which is what the budget is a share of. */
void pg_pace_note_cpu_time(struct pg_pace *pace, uint64_t time);

/* The share of ticks that the budget allows to use, which is above 0. */
double pg_pace_share(const struct pg_pace *pace);

/* For a mechanism that sets each tick itself: how many periods one tick should stand for, to stay within the budget. A
 * longer window costs far less than another stop, so the rate is kept that way. */
unsigned pg_pace_affordable_weight(const struct pg_pace *pace);

static inline uint64_t pg_pace_affordable_period(const struct pg_pace *pace)
{
    return pace->period * pg_pace_affordable_weight(pace);
}

/* The window for a tick that stands for `weight` ticks. */
struct pg_burst_window pg_pace_window(const struct pg_pace *pace, unsigned weight);

/* The window for a tick that came as a system call of this thread returned. It takes up what a system call has cut off
 * one of the thread's other windows, so its length may be 0. */
struct pg_burst_window pg_pace_resumed_window(struct pg_pace *pace, pid_t tid);

void pg_pace_count(struct pg_pace *pace, enum pg_tick_outcome outcome, uint64_t ticks);

/* The ticks of all outcomes. */
uint64_t pg_pace_ticks(const struct pg_pace *pace);

/* Counts a tick whose window was emulated, with what came of it. */
void pg_pace_count_window(struct pg_pace *pace, pid_t tid, struct pg_burst_window window,
                          const struct pg_bursts *bursts);

/* The same for a further window of a tick that is counted already. */
void pg_pace_count_length(struct pg_pace *pace, pid_t tid, struct pg_burst_window window,
                          const struct pg_bursts *bursts);

/* Counts the nanoseconds that a tick cost. `use_cost` is 0 if it was not used. */
void pg_pace_charge(struct pg_pace *pace, uint64_t tick_cost, uint64_t use_cost);
