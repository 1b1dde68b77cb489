/* Sampling with a timer and ptrace, for systems that refuse perf_event_open.
 *
 * A stop that is asked for from another CPU takes microseconds to arrive, so a thread that makes many system
 * calls nearly always stops in one. Here a timer wakes the worker of the thread's own CPU instead, which preempts
 * the thread wherever it is, and then stops it there. Stops so fall in the thread's own code as often as it runs there.
 *
 * Nothing tells beforehand whether a thread is in a system call. If it is, the call is restarted (see syscalls.h), but
 * a transfer that has begun is left short. Threads and mappings are found through /proc. */
#pragma once

#include "record/software/mechanism.h"

struct pg_error *pg_timer_create(const struct pg_mechanism_setting *setting, struct pg_mechanism **ret);
