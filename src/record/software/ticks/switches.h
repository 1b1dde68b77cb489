/* Whether a thread has stood still since a tick, from the kernel's record of its context switches.
 *
 * Each CPU has a small ring in which the kernel overwrites the oldest record, so nobody has to empty it, and any
 * worker can read back from the newest record for as far as it needs. */
#pragma once

#include "record/hardware/ring.h"

typedef PG_VEC(struct pg_ring) pg_switch_rings;

/* The members that make `attr`, which has the layout of pg_data_file_layout, that of an event for such a ring. */
void pg_switches_describe(struct perf_event_attr *attr);

/* Returns false, with errno set, on failure. */
bool pg_switches_map(struct pg_ring *ring, int event);

/* If the thread's only switch since `time` was one in which it was preempted, returns the time of that. Returns 0 if it
 * has not been preempted, has gone to sleep, or has run again, or if the rings no longer reach back so far. */
uint64_t pg_switches_preempted_at(const pg_switch_rings *rings, pid_t tid, uint64_t time);

/* How often the threads have been switched in or out. */
uint64_t pg_switches_count(const pg_switch_rings *rings);
