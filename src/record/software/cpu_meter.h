/* The CPU time that the recorded processes use, including those that end meanwhile, by the kernel's accounts. It is
 * independent of the samples, so it shows when they are too few. */
#pragma once

#include "os/procfs.h"
#include "record/workload.h"

struct pg_cpu_meter {
    const struct pg_workload *workload;
    struct pg_cpu_time at_start, highest;
    uint64_t next_reading;
};

void pg_cpu_meter_start(struct pg_cpu_meter *meter, const struct pg_workload *workload);

/* Call it often. A process that is not our descendant takes its account with it when it ends, so it is read now and
 * then. */
void pg_cpu_meter_watch(struct pg_cpu_meter *meter);

/* The time since the start. It lacks that of children whose parent did not wait for them. */
struct pg_cpu_time pg_cpu_meter_read(struct pg_cpu_meter *meter);
