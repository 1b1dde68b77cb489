/* What a thread does at a tick of its timer: it offers its registers to the recorder, and waits while the recorder
 * emulates from them. */
#pragma once

#include "record/software/agent/inside/process.h"

/* The timer's interval in nanoseconds. It is shorter than any kernel's jiffy, so the timer fires at every jiffy that
 * finds the thread in user mode, and its overruns tell how long a jiffy is. */
enum { PG_TIMER_INTERVAL = 500000 };

/* Call it from the handler of the timer's signal. */
void pg_tick_offer(const siginfo_t *info, const ucontext_t *context);
