/* The address spaces of a recording's processes, as its mapping, fork, exec and exit events build them. */
#pragma once

#include "base/table.h"
#include "perf/chunk.h"
#include "perf/spaces/address_map.h"

/* What a space held from this time on. */
struct pg_space_version {
    uint64_t time;
    struct pg_address_map wanted;
};

struct pg_space {
    struct pg_address_map wanted; /* the images that the sink asked for */
    struct pg_address_map all;    /* every mapping, with a bias that gives file offsets; kept for text only */
    PG_VEC(struct pg_space_version) history; /* of `wanted`, oldest first; kept for timed recordings only */
    int32_t pid;
    uint32_t program; /* a number that changes with each fork and exec */
    bool mapped;      /* it has mappings, wanted or not */
    bool has_binary;  /* one of them was a binary's */
    bool complete;    /* it inherited none that we do not know of */
    bool strayed;     /* it ran code outside its known mappings */

    /* What its latest sample found, which the next one will probably find too. */
    uint64_t view_chunk; /* the chunk in which `view` is valid */
    uint32_t view;
    uint64_t known_start, known_size; /* addresses that `all` covers */
};

/* Zero it, then set the members down to `timed`. One thread at a time may use it. */
struct pg_spaces {
    const struct pg_recording_options *options;
    const struct pg_sink *sink;
    bool text;  /* the recording may lack pids and forks, and its frames may be offsets */
    bool timed; /* all events come first, in time order, and each sample sees the mappings of its time */

    PG_VEC(struct pg_space) processes;
    struct pg_table by_thread; /* from a pid or thread id to its place in `processes`, counted from 1 */
    struct pg_space kernel;
    struct pg_space everyone; /* the latest mapping of any process at each address, for samples of unknown ones */
    PG_VEC(bool) running;     /* by program */
    struct pg_address_map_pool pool;
    uint64_t chunk; /* the one that is being resolved, counted from 1 */
    bool any_mapping, any_contest;
    bool any_copy;    /* the sink gave an image a `copy` */
    int offset_votes; /* samples whose frames look like file offsets, less those whose frames look like addresses */
};

/* Passes a new executable mapping to the sink's `place`, whose error it returns, and counts it in *stats. */
struct pg_error *pg_spaces_apply(struct pg_spaces *spaces, const struct pg_process_event *event,
                                 struct pg_recording_stats *stats);

void pg_spaces_deinit(struct pg_spaces *spaces);

/* The space of a process or of one of its threads; NULL if no event named it. It moves when an event is applied. */
static inline struct pg_space *pg_spaces_find(const struct pg_spaces *spaces, int32_t id)
{
    uint32_t number = id == PG_NO_PID ? 0 : pg_table_get(&spaces->by_thread, (uint32_t)id, 0);
    return number && spaces->processes.items ? &spaces->processes.items[number - 1] : NULL;
}

/* Whether the options let the samples of this process count. */
static inline bool pg_spaces_include(const struct pg_spaces *spaces, int32_t pid)
{
    for (size_t i = 0; i < spaces->options->pid_count; i++)
        if (spaces->options->pids[i] == (uint64_t)pid)
            return true;
    return !spaces->options->pid_count;
}
