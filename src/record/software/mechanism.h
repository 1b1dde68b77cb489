/* What the software sampler asks of the kernel's ticks, and the setting that it gives to those and to the agent. */
#pragma once

#include "record/software/pace.h"
#include "record/software/workers.h"
#include "record/workload.h"

/* A mechanism borrows all of these. */
struct pg_mechanism_setting {
    const struct pg_record_options *options;
    struct pg_workload *workload;
    struct pg_data_file *file;
    struct pg_pace *pace;
    const pg_u32s *cpus; /* those that are online */

    /* If set, it tells the threads that the agent samples, and any thread may call it. The ticks then stand by until
     * they are woken, since they would only cost time, and take the CPU from a thread before it meets a jiffy. */
    bool (*is_taken)(const void *taker, pid_t tid);
    const void *taker;
};

static inline bool pg_mechanism_is_taken(const struct pg_mechanism_setting *setting, pid_t tid)
{
    return setting->is_taken && setting->is_taken(setting->taker, tid);
}

struct pg_mechanism {
    struct pg_mechanism_setting setting;
    pg_tick_sources sources;

    /* Makes the ticks begin, or sees to it that they do when the command execs. */
    void (*start)(struct pg_mechanism *mechanism);

    /* The workers' task. Its context is the mechanism. */
    pg_worker_task *take_tick;

    /* Does the main thread's share, and returns the nanoseconds until it should be called again. */
    uint64_t (*maintain)(struct pg_mechanism *mechanism);

    /* Ends the ticks once the workers have stopped, and warns of what only the mechanism knows to have been missed.
     * Returns the CPU time that it saw the program use, which may be too little. */
    struct pg_cpu_time (*finish)(struct pg_mechanism *mechanism, pg_warnings *warnings);

    void (*destroy)(struct pg_mechanism *mechanism);

    /* Ends the standing by, for good. Any thread may call it between `start` and `finish`. */
    void (*wake)(struct pg_mechanism *mechanism);
};
