/* The perf.data that a recording writes. The file appears when it is finished, and not before.
 *
 * Any thread may add records. They wait in memory until the thread that made the file ends a round. */
#pragma once

#include <pthread.h>

#include "base/names.h"
#include "os/procfs.h"
#include "perf/data/writer.h"
#include "record/build_ids.h"
#include "record/convergence.h"

/* Gets whole records, which are borrowed. */
typedef void pg_record_taker(void *context, struct pg_str records);

struct pg_data_file {
    pg_record_taker *take; /* if set, it gets the records of each round, and there is no draft */
    void *context;
    struct pg_draft draft;
    int failure; /* the first errno value from writing */
    pg_buffer writing;

    pthread_mutex_t lock; /* for all that follows */
    uint64_t samples, lost;
    pg_buffer pending;
    struct pg_build_id_cache build_ids;
    struct pg_names mapped_paths;
    PG_VEC(struct pg_mapped_build_id) id_of_path; /* by an id of `mapped_paths`; unknown if its mappings differ */

    struct pg_convergence *convergence; /* borrowed; if set, it observes each record */
};

/* Call pg_data_file_deinit even if this fails. */
struct pg_error *pg_data_file_init(struct pg_data_file *file, const char *path);

/* For a sampler whose records go to a function instead of a file. Its memory does not grow with them. */
void pg_data_file_init_stream(struct pg_data_file *file, pg_record_taker *take, void *context);

/* Puts the file in its place. If the disk is full, the file keeps the samples that fit, and the error says so. */
struct pg_error *pg_data_file_finish(struct pg_data_file *file, const struct perf_event_attr *attr);

/* Accepts a zeroed one. */
void pg_data_file_deinit(struct pg_data_file *file);

/* A whole record, as the kernel lays it out. A mapping that lacks its file's build id gets it, if that can be found. */
void pg_data_file_add(struct pg_data_file *file, struct pg_str record);

/* Writes the records so far, and promises that no later one is older than any from before the previous round's end. */
void pg_data_file_end_round(struct pg_data_file *file);

/* An exec, after which the process has no mappings. */
void pg_data_file_add_exec(struct pg_data_file *file, struct pg_record_source source, const char *name);
void pg_data_file_add_mapping(struct pg_data_file *file, struct pg_record_source source,
                              const struct pg_code_mapping *map);

/* The name and the mappings of a running process, dated before all other records. The kernel reports only the mappings
 * that are made while an event is enabled. */
void pg_data_file_add_process(struct pg_data_file *file, pid_t pid);

/* The samples of one window. They get the same time and stay together, which is how a reader knows a window. */
void pg_data_file_add_bursts(struct pg_data_file *file, struct pg_record_source source, const struct pg_burst *bursts,
                             size_t count);
