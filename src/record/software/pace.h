/* Which ticks to use, how far to look ahead from each, and how many samples to take. All workers share one pace.
 *
 * The three choices are independent, because a window is weighted by the user time that its tick stands for:
 *
 *  - A window is long enough for a faithful profile, unless that takes too much CPU time at once.
 *  - As many ticks are used as the budget pays for. A used tick stands for the skipped ones too.
 *  - A sample is taken for every so many of the program's branches, as hardware does. That number is the sample's
 *    period. It changes only if the rate of samples is far from the wanted one, since some tools ignore periods.
 *
 * For example, a tick that stands for 4 ms gives a window of 4 us, so each branch in the window stands for 1,000. With
 * a period of 100,000, a sample is taken at every 100th branch of the window.
 *
 * A window cannot look past a system call, which would leave the code after the call short of samples. So the rest of
 * the window is kept, and is resumed when a later tick comes just as that system call returns. That happens often,
 * because interrupts wait during the last part of a call. If too much stays cut off, the windows get shorter. */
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
    PG_TICK_NEEDS_REGISTERS, /* most of its window depends on a register that the tick did not carry */
    PG_TICK_OUTCOMES
};

enum { PG_PACE_CALL_SITES = 61 };

/* The rests of the windows that ended at one system call instruction. */
struct pg_cut_windows {
    uint32_t count;
    struct pg_weighted_window windows[PG_MAX_WINDOWS_AT_ONCE];
};

/* All times are in nanoseconds. */
struct pg_pace {
    uint64_t frequency;  /* the wanted samples for each second of user time */
    uint64_t period;     /* the CPU time of a thread from one tick to the next, as planned */
    uint64_t first_tick; /* the shortest time that a new thread had to run for its first tick */
    double budget;       /* the share of the program's CPU time that sampling may cost; 0 for no limit */
    double tolerance;    /* the rate of samples may be off `frequency` by this factor */

    atomic_uint_least64_t outcomes[PG_TICK_OUTCOMES];
    atomic_uint_least64_t user_time; /* that all ticks stand for */
    atomic_uint_least64_t cost;      /* that the program has lost; add any that pg_pace_charge is not told of */
    atomic_uint_least64_t charged;   /* the part of `cost` that pg_pace_charge was told of */

    pthread_mutex_t lock;     /* for all that follows */
    double cpu_per_user_time; /* above 1 by as much as the program runs in the kernel */
    double unused_time;       /* of the ticks since the last one that was used */

    /* Recent averages. The last three are for a tick that is used. */
    double tick_time, tick_cost;
    double use_cost, walking_time, branches;

    /* The number of call stacks so far, and the average cost of one. */
    uint64_t walks;
    double walk_cost;

    /* A window has the smaller of these lengths. */
    double affordable_length, uncut_length;

    /* The samples' period, and the user time and the samples of a period of 1 from which their rate is estimated. */
    uint64_t sample_period;
    double counted_time, counted_samples;

    struct pg_cut_windows cut[PG_PACE_CALL_SITES]; /* by a hash of the instruction's offset in its page */
};

void pg_pace_init(struct pg_pace *pace, const struct pg_record_options *options);

/* Tells the pace all the CPU time that the program has used so far, which is what the budget is a share of. */
void pg_pace_note_cpu_time(struct pg_pace *pace, uint64_t time);

/* For a mechanism that can change the period of its ticks: the period at which the budget just pays for using all. */
uint64_t pg_pace_best_period(struct pg_pace *pace);

/* Call it for each tick, with the user time since the tick before. Returns the user time that the tick stands for if it
 * is to be used. Otherwise it counts the tick as skipped and returns 0. */
uint64_t pg_pace_select(struct pg_pace *pace, uint64_t time);

/* Plans the windows of a tick that stands for `time`. `left_call` is what pg_emulator_left_system_call says. If that is
 * not 0, the windows are the ones that the call has cut off, and there may be none. */
void pg_pace_window(struct pg_pace *pace, uint64_t left_call, uint64_t time, struct pg_burst_window *ret);

/* Counts a tick whose windows were emulated, with what came of it. */
void pg_pace_count_window(struct pg_pace *pace, const struct pg_burst_window *window, const struct pg_bursts *bursts);

/* Counts ticks of another outcome. */
void pg_pace_count(struct pg_pace *pace, enum pg_tick_outcome outcome, uint64_t ticks);

/* The ticks of all outcomes. */
uint64_t pg_pace_ticks(const struct pg_pace *pace);

/* Counts what a tick cost the program. `use_cost` is the CPU time that using it took, or 0 if it was skipped. */
void pg_pace_charge(struct pg_pace *pace, uint64_t tick_cost, uint64_t use_cost);
