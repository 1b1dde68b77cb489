/* Writing perf.data in its file form, for one event. The pg_data_put functions append to a buffer. */
#pragma once

#include "base/buffer.h"
#include "os/output.h"
#include "perf/data/format.h"

enum { PG_BURST_BRANCHES = 32, PG_BURST_MAX_FRAMES = 127 };

/* The thread that a record is about, and the time of pg_now at which it was true. */
struct pg_record_source {
    pid_t pid, tid;
    uint64_t time;
};

/* One sample: consecutive taken branches, and the call stack after the last. */
struct pg_burst {
    uint64_t period; /* the taken branches that it stands for; the event must have PERF_SAMPLE_PERIOD */
    uint32_t branch_count, frame_count;
    struct {
        uint64_t from, to;
    } branches[PG_BURST_BRANCHES];        /* oldest first */
    uint64_t frames[PG_BURST_MAX_FRAMES]; /* leaf first; there are some exactly if the layout has stacks */
};

/* The attributes of the event whose records these functions write. Both samplers start from them. */
struct perf_event_attr pg_data_file_layout(bool stacks);

/* Room for the header, which pg_data_publish fills in. */
void pg_data_put_header(pg_buffer *out);

void pg_data_put_exec(pg_buffer *out, struct pg_record_source source, const char *name);

/* Fills in the type and size in the mapping's header, and its pid and tid. */
void pg_data_put_mapping(pg_buffer *out, struct pg_record_source source, struct pg_data_mapping mapping,
                         struct pg_str path);
void pg_data_put_burst(pg_buffer *out, struct pg_record_source source, const struct pg_burst *burst);
void pg_data_put_round_end(pg_buffer *out);

/* An entry of the header's table of build ids. */
void pg_data_put_build_id(pg_buffer *out, const struct pg_mapped_build_id *id, struct pg_str path);

/* Completes and publishes a draft that holds room for the header and then records. `build_ids` is the table
 * of build ids. `failure` is the errno value with which writing the records failed, or 0.
 *
 * If the disk is full, the newest records make room for the rest of the file. It is published all the same, *samples
 * becomes the number that it keeps, and the error says so. */
struct pg_error *pg_data_publish(struct pg_draft *draft, const struct perf_event_attr *attr, struct pg_str build_ids,
                                 int failure, uint64_t *samples);
