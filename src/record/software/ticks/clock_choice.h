/* Which of a thread's two clocks gives the ticks.
 *
 * A new thread's clock starts with a whole period, so a thread that ends sooner gets no tick. The fine clock is several
 * times as fast, and only every so many of its ticks on a CPU are used, whichever threads they belong to. That
 * gives the same rate and is fair to brief threads. Its interrupts cost time, though, so it is tried only when many
 * threads end, and is kept only while it finds user time that the usual clock misses. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

/* Fine ticks in one period. A prime, so that few programs fall in step with it. */
enum { PG_FINE_TICKS = 5 };

/* Start from a zeroed one. The usual clock runs all the time, and the fine one while `is_fine` is set. */
struct pg_clock_choice {
    atomic_uint usual_ticks, fine_ticks, ended_threads; /* since the last review */
    atomic_bool is_fine;
    unsigned reviews_to_wait; /* before the fine clock is tried again */
};

/* Sets `is_fine` from the counts, and clears them. Call it about ten times a second. */
void pg_clock_choice_review(struct pg_clock_choice *choice);
