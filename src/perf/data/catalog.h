/* What perf.data says about its sampling events and about the build ids of files. */
#pragma once

#include "base/str_set.h"
#include "perf/chunk.h"
#include "perf/data/format.h"

enum { PG_MAX_DATA_EVENTS = 1 << 16, PG_MAX_DATA_IDS = 1 << 22 };

/* A sampling event, with those members of its struct perf_event_attr that the reader needs. */
struct pg_attr {
    struct pg_str name;
    uint32_t type;
    uint64_t config, config1, config2, config3;
    uint64_t sample_type, read_format, branch_sample_type;
    uint64_t period; /* 0 if perf varied it to reach a frequency */
    bool sample_id_all;
    bool chosen; /* its samples are read */
};

/* A zeroed catalog is empty. */
struct pg_catalog {
    PG_VEC(struct pg_attr) attrs;
    struct pg_table attr_by_id; /* to a place in `attrs`, counted from 1 */
    struct pg_str_set paths;
    PG_VEC(struct pg_str) build_ids; /* by path */
    struct pg_str machine;           /* as uname -m names it, or empty */
    uint32_t trace_kind;             /* of the hardware trace, or 0 */
    uint32_t trace_pmu;              /* the `type` of that trace's event */
    struct pg_arena arena;
};

/* `attr` is a struct perf_event_attr of any version, and `ids` an array of 64-bit ids. False if there are more events
 * or ids than the limits allow. */
bool pg_catalog_add_attr(struct pg_catalog *catalog, struct pg_str attr, struct pg_str ids);

/* Takes a section of the header. Other features, and damaged parts of these, are ignored. */
void pg_catalog_add_feature(struct pg_catalog *catalog, uint64_t feature, struct pg_str bytes);

/* Takes what the pipe form has in records instead of a header, and ignores other records. False as above. */
bool pg_catalog_add_record(struct pg_catalog *catalog, const struct pg_data_record *record);

/* Marks the events to read. `name` names the recording in errors. */
struct pg_error *pg_catalog_choose(struct pg_catalog *catalog, const char *name,
                                   const struct pg_recording_options *options);

/* Whether the chosen event's samples have branch stacks. */
bool pg_catalog_has_branches(const struct pg_catalog *catalog);

/* The event that made the hardware trace. The catalog must have an event. */
const struct pg_attr *pg_catalog_trace_event(const struct pg_catalog *catalog);

/* Whether every record says when it happened. */
bool pg_catalog_is_timed(const struct pg_catalog *catalog);

/* Gives a mapping that has no build id the one of its path. */
void pg_catalog_fill_build_id(const struct pg_catalog *catalog, struct pg_process_event *event);
void pg_catalog_deinit(struct pg_catalog *catalog);

/* The error for the limits above. */
struct pg_error *pg_data_too_many_events(const char *name);
