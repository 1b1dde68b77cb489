/* Sampling at the kernel's ticks.
 *
 * A clock that runs with each thread interrupts it at a fixed period. If the thread is in user mode, the kernel saves
 * its registers and wakes the worker of that CPU, which preempts it on the spot. The worker emulates from the
 * saved registers and the thread's memory, and keeps the result only if the thread has not run since the tick. The
 * thread sees nothing of this but the passing of time.
 *
 * A tick carries no vector registers. The emulator runs on without their values, until a branch or an
 * address could depend on one. */
#pragma once

#include "record/software/mechanism.h"

/* The first line of an error says what was refused, and the second what would allow it. */
struct pg_error *pg_ticks_create(const struct pg_mechanism_setting *setting, struct pg_mechanism **ret);
