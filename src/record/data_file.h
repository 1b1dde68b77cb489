/* Writes perf.data, in its file form. The output appears when it is finished, and not before.
 *
 * Any thread may add records. They wait in memory until the thread that made the file ends a round. */
#pragma once

#include <linux/perf_event.h>
#include <pthread.h>

#include "base/names.h"
#include "os/output.h"
#include "os/procfs.h"
#include "record/build_ids.h"

enum { PG_BURST_BRANCHES = 32, PG_BURST_MAX_FRAMES = 127 };

struct pg_data_file {
    struct pg_draft draft;
    int failure; /* the first errno value from writing */
    pg_buffer writing;

    pthread_mutex_t lock; /* for all that follows */
    uint64_t samples, lost;
    pg_buffer pending;
    struct pg_build_id_cache build_ids;
    struct pg_names mapped_paths;
    PG_VEC(struct pg_mapped_build_id) id_of_path; /* by an id of `mapped_paths`; unknown if its mappings differ */

    /* If set, this is called with each sample and mapping, by the thread that adds it and with the lock held. */
    void (*observe)(void *observer, struct pg_str record);
    void *observer;
};

/* The layout of samples that both samplers use, and that the functions below write. */
struct perf_event_attr pg_data_file_layout(bool stacks);

/* Call pg_data_file_deinit even if this fails. */
struct pg_error *pg_data_file_init(struct pg_data_file *file, const char *path);

/* Puts the file in its place. If the disk is full, the file keeps the samples that fit, and the error says so. */
struct pg_error *pg_data_file_finish(struct pg_data_file *file, const struct perf_event_attr *attr);

/* Accepts a zeroed one. */
void pg_data_file_deinit(struct pg_data_file *file);

/* A whole record, as the kernel lays it out. A mapping that lacks its file's build id gets it, if that can be found. */
void pg_data_file_add(struct pg_data_file *file, struct pg_str record);

/* Writes the records so far, and promises that no later one is older than any from before the previous round's end. */
void pg_data_file_end_round(struct pg_data_file *file);

/* The thread that a record is about, and the time of pg_now at which it was true. */
struct pg_record_source {
    pid_t pid, tid;
    uint64_t time;
};

/* An exec, after which the process has no mappings. */
void pg_data_file_add_exec(struct pg_data_file *file, struct pg_record_source source, const char *name);
void pg_data_file_add_mapping(struct pg_data_file *file, struct pg_record_source source,
                              const struct pg_code_mapping *map);

/* The name and the mappings of a running process, dated before all other records. The kernel reports only the mappings
 * that are made while an event is enabled. */
void pg_data_file_add_process(struct pg_data_file *file, pid_t pid);

/* One sample: consecutive taken branches, and the call stack after the last. */
struct pg_burst {
    uint32_t branch_count, frame_count;
    struct {
        uint64_t from, to;
    } branches[PG_BURST_BRANCHES];        /* oldest first */
    uint64_t frames[PG_BURST_MAX_FRAMES]; /* leaf first; there are some exactly if the layout has stacks */
};

void pg_data_file_add_burst(struct pg_data_file *file, struct pg_record_source source, const struct pg_burst *burst);
