/* One slice (see budget.h): a sampler from its attaching to its end, and what it costs. */
#pragma once

#include "record/sampler.h"
#include "watch/feed.h"

enum pg_watch_method {
    PG_WATCH_HARDWARE,
    PG_WATCH_TICKS,
    PG_WATCH_AGENT, /* for a command, where perf events are refused; its one slice lasts as long as the command */
};

/* A zeroed one has not begun. It may not move. */
struct pg_slice {
    struct pg_sampler *sampler; /* NULL while there is no slice */
    struct pg_record_options options;
    struct pg_data_file file;
    struct pg_sampler_cost counted;
    uint64_t started_at;
};

/* Finds the best method that attaches to running processes here, by attaching to the calling process. *ret_reason says
 * why that is not the hardware, or is NULL; the caller takes it. */
struct pg_error *pg_slice_probe(enum pg_watch_method *ret, struct pg_error **ret_reason);

/* Whether the method's sampler is allowed to attach to the process. */
struct pg_error *pg_slice_check_permission(enum pg_watch_method method, pid_t pid, bool is_child);

/* Attaches to the workload and starts to sample it, for `rate` of its CPU time. The records go to the feed. After a
 * failure there is no slice. */
struct pg_error *pg_slice_begin(struct pg_slice *slice, enum pg_watch_method method, double rate,
                                struct pg_workload *workload, struct pg_feed *feed);

/* What the workload has lost since the previous call. */
struct pg_sampler_cost pg_slice_new_cost(struct pg_slice *slice);

/* Whether the kernel has dropped records, among which may be mappings. */
bool pg_slice_has_lost_records(struct pg_slice *slice);

/* Hands the last records to the feed, and detaches. It adds to `warnings`. */
void pg_slice_end(struct pg_slice *slice, pg_warnings *warnings);

/* Only detaches. It accepts a slice that has not begun. */
void pg_slice_deinit(struct pg_slice *slice);
