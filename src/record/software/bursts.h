/* Makes samples from a window, which is the code that the emulator runs ahead after a tick has caught a thread.
 *
 * A profile wants every taken branch to have the same chance of being sampled, as it has when hardware counts them. But
 * ticks come evenly in time, so slow code gets more of them for each branch. The cure is to look ahead for a fixed time
 * rather than a fixed number of branches: a window of slow code then holds fewer branches, by just as much as it is
 * likelier to be looked at. The time is the emulator's estimate of what a real CPU would take.
 *
 * Within a window, every `stride`th taken branch is marked, from a random first one. Each mark gives one sample, a
 * burst of consecutive branches that includes it. With bursts of 4 branches and a stride of 6:
 *
 *     taken branches   a  b  c  d  e  f  g  h  i | j  k      the window ends at |
 *     marks               ^                 ^
 *     bursts           a  b  c  d  e  f  g  h
 *
 * The first burst runs on past its mark, since nothing before `a` is known, and the second ends at its mark. Had the
 * code been half as fast, the window would have ended after `d`, with one mark. With call stacks, a burst that would
 * end at a function's entry or exit slides on to a later branch, because a conversion would drop it.
 *
 * These hold for every window:
 *  - Bursts do not overlap, and each has from 2 to `burst_branches` branches that ran one after the other.
 *  - There is at most one burst for each mark, and one more if the window was cut short.
 *  - So the expected number of bursts is the number of branches in the window, divided by the stride.
 *
 * The longer a window is, the less it matters where exactly the tick fell and how good the estimate is. But a window
 * cannot look past a system call, which leaves the code after one short of samples. pace.h weighs the two. */
#pragma once

#include "record/software/code_map.h"

struct pg_burst_window {
    uint32_t length;         /* a duration, in the emulator's unit */
    uint32_t burst_branches; /* from 2 to PG_BURST_BRANCHES */
    double stride;           /* taken branches for each burst; at least burst_branches */
    bool is_resumed;         /* it stands in for the part of another that a system call cut off */
};

/* One worker at a time uses it. */
struct pg_bursts {
    struct pg_emulator *emulator;
    bool stacks;
    struct pg_code_maps maps; /* for walking stacks */
    unsigned short seed[3];

    /* What the latest window gave. */
    PG_VEC(struct pg_burst) found;
    uint32_t duration, branches; /* within the window */
    enum pg_run_end end;         /* beyond PG_RUN_AT_LIMIT if it was cut short */
};

/* `bursts` starts zeroed. Call pg_bursts_deinit even if this fails. */
struct pg_error *pg_bursts_init(struct pg_bursts *bursts, bool stacks, uint32_t seed);
void pg_bursts_deinit(struct pg_bursts *bursts);

/* Runs the emulator, which was started on the thread of `source`, through a window. Returns false if that needs a
 * register which the emulator was not given; the results then mean nothing. */
bool pg_bursts_take(struct pg_bursts *bursts, struct pg_record_source source, struct pg_burst_window window);
