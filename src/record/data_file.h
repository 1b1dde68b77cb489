/* Writes perf.data, in its file form. Records wait in a nameless file, so the output appears whole or not at all. */
#pragma once

#include <linux/perf_event.h>

#include "base/names.h"
#include "record/procfs.h"

enum { PG_BURST_BRANCHES = 32, PG_MAX_FRAMES = 127 };

struct pg_data_file {
    const char *path;
    int spool, failure; /* the first errno value from writing to it */
    uint64_t size, samples, lost;
    pg_buffer pending, build_ids;
    struct pg_names mapped_paths;

    /* If set, this is called with each sample record that is added. */
    void (*observe)(void *observer, struct pg_str record);
    void *observer;
};

/* The layout of samples that both samplers use, and that the functions below write. */
struct perf_event_attr pg_data_file_layout(bool stacks);

struct pg_error *pg_data_file_init(struct pg_data_file *file, const char *path);
struct pg_error *pg_data_file_finish(struct pg_data_file *file, const struct perf_event_attr *attr);
void pg_data_file_deinit(struct pg_data_file *file);

/* A whole record, as the kernel lays it out. */
void pg_data_file_add(struct pg_data_file *file, struct pg_str record);

/* Promises that no later record is older than any before the previous round's end. */
void pg_data_file_end_round(struct pg_data_file *file);

struct pg_record_source {
    pid_t pid, tid;
    uint64_t time;
};

/* An exec, after which the process has no mappings. */
void pg_data_file_add_exec(struct pg_data_file *file, struct pg_record_source origin, const char *name);
void pg_data_file_add_mapping(struct pg_data_file *file, struct pg_record_source origin,
                              const struct pg_code_mapping *map);

struct pg_burst {
    struct {
        uint64_t from, to;
    } branches[PG_BURST_BRANCHES];  /* oldest first */
    uint64_t frames[PG_MAX_FRAMES]; /* leaf first; there are some exactly if the layout has stacks */
    uint32_t branch_count, frame_count;
};

void pg_data_file_add_burst(struct pg_data_file *file, struct pg_record_source origin, const struct pg_burst *burst);
