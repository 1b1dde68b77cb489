/* The threads of a process and of its descendants, found by looking through /proc. */
#pragma once

#include "record/software/code_map.h"
#include "record/workload.h"

struct pg_thread {
    pid_t tid;
    struct pg_process *process;
    uint64_t user_time, system_time; /* when last looked at */
    uint64_t credit;                 /* user time that has not been sampled yet */
};

struct pg_process {
    pid_t pid;
    uint64_t birth;
    PG_VEC(struct pg_thread) threads; /* by id */
    struct pg_code_map map;
};

/* Zeroed but for the first two members. */
struct pg_family {
    const pg_pids *roots;
    pid_t adopter; /* its children count too */
    PG_VEC(struct pg_process *) processes;
    PG_VEC(struct pg_thread *) ready; /* those that were running at the last scan, or had run */
    pg_u32s seen;                     /* all processes of the last scan */
    pg_buffer scratch;
    uint64_t cpu_time; /* used since the first scan */
    uint64_t newest_id, quiet_scans;
    bool scanned;
};

/* Brings everything up to date. Earlier pointers to threads and processes are void. */
void pg_family_scan(struct pg_family *family);

/* Adds to the thread's credit, and returns whether it is running or about to. */
bool pg_family_look_at(struct pg_family *family, struct pg_thread *thread);

/* NULL when unknown. */
struct pg_thread *pg_family_thread(const struct pg_family *family, pid_t tid);

void pg_family_deinit(struct pg_family *family);
