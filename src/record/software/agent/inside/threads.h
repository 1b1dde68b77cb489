/* Gives each thread a timer on its user time, and a signal stack.
 *
 * The kernel looks at such a timer only at a jiffy, and sends its signal on the way back to user mode. The signal goes
 * to the thread itself. So it is never pending while any thread is in a system call, and can interrupt none. */
#pragma once

#include "record/software/agent/inside/process.h"

/* Starts with the calling thread, and sees to it that new threads and the children of fork follow. */
void pg_threads_start(void);

/* Ends all of the agent's work in this process, for good. On return no thread will make another system call for the
 * agent, except that one may still be about to return from a tick. `waits_for_returns` rules that out too. */
void pg_stand_down(enum pg_absence reason, bool waits_for_returns);

/* sigaltstack, as the program sees it. */
int pg_threads_change_signal_stack(const stack_t *stack, stack_t *ret_old);
