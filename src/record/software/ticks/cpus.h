/* The CPUs on which the kernel's ticks are needed. Each costs every new thread of the program some microseconds. */
#pragma once

#include "record/workload.h"

/* Appends those of the `online` CPUs that the workload may use. A command may use profgen's whole cpuset, because it
 * can widen its affinity, as taskset does. Running processes are taken to stay within the affinities of their threads.
 */
void pg_usable_cpus(const struct pg_workload *workload, const pg_u32s *online, pg_u32s *ret);
