/* The address spaces of a recording's processes, and which images a sample sees. */
#pragma once

#include "base/table.h"
#include "perf/chunk.h"
#include "perf/spaces/address_map.h"

struct pg_space_version {
    uint64_t time;
    struct pg_address_map wanted;
};

/* Images already copied into the current batch. */
struct pg_image_run {
    uint64_t epoch;
    const struct pg_address_map_node *user, *kernel;
    uint32_t first, count;
    bool too_long;
};

struct pg_space {
    struct pg_address_map wanted;
    struct pg_address_map all; /* with the unwanted too, whose bias gives file offsets; kept for text only */
    PG_VEC(struct pg_space_version) history;
    struct pg_image_run run;
    int32_t pid;
    uint32_t program; /* changes with each fork and exec */
    bool mapped;      /* it has mappings, wanted or not */
    bool has_binary;  /* one of them was a binary's */
    bool complete;    /* it inherited none that we do not know of */
    bool strayed;     /* it ran code outside its known mappings */
};

/* Zero it, then set the members down to `timed`. */
struct pg_spaces {
    const struct pg_recording_options *options;
    const struct pg_sink *sink;
    bool text;  /* the recording may lack pids and forks, and its frames may be offsets */
    bool timed; /* all events come first, in time order, and each sample sees the mappings of its time */

    PG_VEC(struct pg_space) processes;
    struct pg_table by_thread; /* to an index plus one */
    struct pg_space kernel, everyone;
    PG_VEC(bool) running; /* by program */
    struct pg_address_map_pool pool;
    uint64_t epoch; /* runs of another epoch are stale */
    bool any_mapping, any_contest;
    int offset_votes;
};

struct pg_error *pg_spaces_apply(struct pg_spaces *spaces, const struct pg_process_event *event,
                                 struct pg_recording_stats *stats);

static inline void pg_spaces_start_batch(struct pg_spaces *spaces)
{
    spaces->epoch++;
}

/* Sets the sample's images and the details's flags. False if the options exclude its process. */
bool pg_spaces_resolve(struct pg_spaces *spaces, struct pg_batch *batch, struct pg_sample *sample,
                       struct pg_sample_details *details, struct pg_recording_stats *stats);

void pg_spaces_deinit(struct pg_spaces *spaces);

/* The space of a process or of one of its threads; NULL if no event named it. */
static inline struct pg_space *pg_spaces_find(const struct pg_spaces *spaces, int32_t id)
{
    uint32_t found = id == PG_NO_PID ? 0 : pg_table_get(&spaces->by_thread, (uint32_t)id, 0);
    return found && spaces->processes.items ? &spaces->processes.items[found - 1] : NULL;
}

static inline bool pg_spaces_include(const struct pg_spaces *spaces, int32_t pid)
{
    for (size_t i = 0; i < spaces->options->pid_count; i++)
        if (spaces->options->pids[i] == (uint64_t)pid)
            return true;
    return !spaces->options->pid_count;
}
