/* The threads of the recorded processes and of their descendants, found by looking through /proc. */
#pragma once

#include "os/procfs.h"
#include "record/workload.h"

struct pg_thread {
    pid_t tid;
    struct pg_process *process;
    uint32_t cpu;                    /* that it ran on last, when it was last looked at */
    uint64_t user_time, system_time; /* at the same moment */
    int64_t credit;                  /* nanoseconds of user time that have not been sampled yet */
    bool is_held;                    /* a worker is stopping it */
};

struct pg_process {
    pid_t pid;
    uint64_t birth;
    PG_VEC(struct pg_thread) threads; /* by id */
};

/* Start from one that is zeroed but for `workload`. */
struct pg_family {
    const struct pg_workload *workload;
    PG_VEC(struct pg_process *) processes;
    PG_VEC(struct pg_thread *) ready; /* those that were running at the last scan, or had run since the one before */
    pg_u32s seen;                     /* all processes of the system at the last scan, ascending */
    pg_buffer scratch;
    struct pg_cpu_time cpu_time;     /* used since the first scan */
    uint64_t newest_id, quiet_scans; /* the id that was given out last, and the scans for which it has been that */
    bool scanned;
};

/* Brings everything up to date. Earlier pointers to threads and processes are void. */
void pg_family_scan(struct pg_family *family);

/* Updates the thread's CPU and credit, and returns whether it is running or waiting for a CPU. */
bool pg_family_look_at(struct pg_family *family, struct pg_thread *thread);

/* NULL when unknown. */
struct pg_thread *pg_family_thread(const struct pg_family *family, pid_t tid);

void pg_family_deinit(struct pg_family *family);
