/* Makes samples from a window, which is the code that the emulator runs ahead after a tick has caught a thread.
 *
 * A profile wants every taken branch to have the same chance of being sampled, as it has when hardware counts them. But
 * ticks come evenly in time, so slow code gets more of them for each branch. The cure is to look ahead for a fixed time
 * rather than a fixed number of branches: a window of slow code then holds fewer branches, by just as much as it is
 * likelier to be looked at. The time is the estimate of timing.h. The longer a window is, the more of the program's
 * phases it spans, and the less the errors of that estimate matter.
 *
 * Every `stride`th taken branch is marked, from a random first one. Each mark gives one sample: the burst of
 * consecutive branches that ends at the mark, as far as it lies in the window. With bursts of 4 and a stride of 5:
 *
 *     taken branches   a  b  c  d  e  f  g  h  i  j | k           the window ends at |
 *     marks                  ^              ^              ^
 *     bursts           a  b  c     e  f  g  h     j   k
 *
 * A profile counts the code from one branch to the next, so the first branch after the end is included. The marks go
 * on beyond it. All code in the window thus has the same chance to be in a burst, also at the window's edges. If the
 * stride is less than a burst, the bursts overlap. With call stacks, a burst that would end at a function's entry or
 * exit slides on to a later branch, because a conversion would drop it. */
#pragma once

#include "record/software/code_map.h"

enum { PG_MAX_WINDOWS_AT_ONCE = 32 };

struct pg_weighted_window {
    uint32_t length; /* a duration, in the unit of timing.h */
    double weight;   /* how many branches of the program each branch in the window stands for */
};

/* The windows that start at one tick. There are several if they take up what a system call cut off (see pace.h). */
struct pg_burst_window {
    uint64_t time;   /* the nanoseconds of user time that the tick stands for */
    uint64_t period; /* the branches of the program that a sample stands for; a window's stride is period / weight */
    bool is_resumed;
    uint32_t count;
    struct pg_weighted_window windows[PG_MAX_WINDOWS_AT_ONCE];
};

/* One worker at a time uses it. */
struct pg_bursts {
    struct pg_emulator *emulator;
    bool stacks;
    struct pg_code_maps maps; /* for walking stacks */
    unsigned short seed[3];

    /* What the latest tick gave. */
    PG_VEC(struct pg_burst) found;
    double expected;             /* the number of bursts, on average over the random first marks */
    uint32_t duration, branches; /* that were emulated */
    struct pg_run last_run;      /* its end is beyond PG_RUN_AT_LIMIT if the windows were cut short */
    uint64_t walking_time;       /* the nanoseconds of CPU time that the call stacks took */
};

/* `bursts` starts zeroed. Call pg_bursts_deinit even if this fails. */
struct pg_error *pg_bursts_init(struct pg_bursts *bursts, bool stacks, uint32_t seed);
void pg_bursts_deinit(struct pg_bursts *bursts);

/* Runs the emulator, which was started on the thread of `source`, through the windows, or as far as it can go. */
void pg_bursts_take(struct pg_bursts *bursts, struct pg_record_source source, const struct pg_burst_window *window);
