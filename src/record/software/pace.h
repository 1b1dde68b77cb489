/* How often to sample and how far to look each time, and the counts of what came of it. All workers share one pace,
 * without a lock. */
#pragma once

#include <stdatomic.h>

#include "record/options.h"
#include "record/software/bursts.h"

/* What became of a tick. */
enum pg_tick_outcome {
    PG_TICK_USED,
    PG_TICK_SKIPPED,    /* to stay within the budget */
    PG_TICK_LATE,       /* the thread ran on, or ended, before its copy was complete */
    PG_TICK_REFUSED,    /* the kernel did not permit reading or stopping the thread */
    PG_TICK_OTHER_MODE, /* the thread runs 32-bit code, say */
    PG_TICK_BLOCKED,    /* the emulator could not get as far as two branches */
    PG_TICK_OUTCOMES,
    PG_TICK_IN_KERNEL /* it was due in a system call, and came on the way out; it is not counted */
};

struct pg_pace {
    uint64_t frequency;      /* samples for each second of user time */
    uint64_t period;         /* nanoseconds of a thread's CPU time from one tick to the next */
    double samples_per_tick; /* above 1 where the frequency is higher than ticks can usefully come */
    double budget;           /* the share of the program's CPU time that sampling may cost; 0 for no limit */

    atomic_uint_least64_t outcomes[PG_TICK_OUTCOMES];
    atomic_uint_least64_t instructions, branches; /* in all windows */
    atomic_uint_least64_t cost;                   /* nanoseconds that the program has lost */

    /* Recent averages, in nanoseconds: what any tick costs, and what using one adds to that. */
    atomic_uint_least64_t tick_cost, use_cost;
};

void pg_pace_init(struct pg_pace *pace, const struct pg_record_options *options);

/* The share of ticks that the budget allows to use, which is above 0. It follows the average cost slowly, so that code
 * is not sampled less for being costly to emulate. */
double pg_pace_share(const struct pg_pace *pace);

/* The period at which using every tick would stay within the budget. It is for a mechanism that sets each tick itself.
 */
uint64_t pg_pace_affordable_period(const struct pg_pace *pace);

/* The window for a tick that stands for `weight` ticks. */
struct pg_burst_window pg_pace_window(const struct pg_pace *pace, unsigned weight);

void pg_pace_count(struct pg_pace *pace, enum pg_tick_outcome outcome, uint64_t ticks);

/* The ticks of all outcomes. */
uint64_t pg_pace_ticks(const struct pg_pace *pace);

/* Counts a tick that was used, or found blocked, with what the emulator saw. */
void pg_pace_count_window(struct pg_pace *pace, const struct pg_bursts *bursts);

/* Counts the nanoseconds that a tick cost. `use_cost` is 0 if it was not used. */
void pg_pace_charge(struct pg_pace *pace, uint64_t tick_cost, uint64_t use_cost);
