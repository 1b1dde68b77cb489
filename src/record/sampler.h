/* What the recorder asks of the hardware and the software sampler. */
#pragma once

#include "record/data_file.h"
#include "record/options.h"
#include "record/workload.h"

/* What the sampled program has lost so far, in nanoseconds. It leaves out the time of the thread that calls `work`. */
struct pg_sampler_cost {
    uint64_t total;
    uint64_t by_rate; /* the part that a lower rate would lessen, unlike the cost of context switches and new threads */
};

struct pg_sampler {
    struct perf_event_attr attr; /* describes its samples */
    const char *method;          /* for the user, if the sampler has more than one; else NULL */
    int descriptor;              /* readable when it has work, or -1 */

    /* Called once, when sampling is to begin: before a command execs, or else after the delay. */
    void (*start)(struct pg_sampler *sampler);

    /* Does what is due, and returns the time of pg_now at which to call again. It is called after SIGCHLD
     * too, and also before `start`. It calls pg_workload_reap. */
    uint64_t (*work)(struct pg_sampler *sampler);

    /* Lets go of every thread. Working on afterwards is allowed. */
    void (*release)(struct pg_sampler *sampler);

    /* NULL for a sampler that takes no samples. */
    struct pg_sampler_cost (*cost)(const struct pg_sampler *sampler);

    /* Warns of what has gone unsampled so far, which `finish` would only tell at the end. It may be NULL. */
    void (*warn)(struct pg_sampler *sampler, pg_warnings *warnings);

    /* Fills in what it knows. */
    void (*finish)(struct pg_sampler *sampler, struct pg_record_stats *stats);
    void (*destroy)(struct pg_sampler *sampler);
};

/* The workload and the file must outlive the sampler. */
struct pg_error *pg_software_create(const struct pg_record_options *options, struct pg_workload *workload,
                                    struct pg_data_file *file, struct pg_sampler **ret);
