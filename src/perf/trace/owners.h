/* Says which process a record of a hardware trace belongs to, and when it was made. The trace itself knows at most the
 * thread and the CPU's clock, so this takes the rest from the other records of perf.data. */
#pragma once

#include "base/sort.h"
#include "perf/data/catalog.h"

/* How perf turns the CPU's clock into its own. A `multiplier` of 0 means that the recording does not say. */
struct pg_trace_clock {
    uint64_t shift, multiplier, zero;
    uint64_t start, mask; /* a clock of fewer than 64 bits wraps around */
};

/* A zeroed struct knows nothing. */
struct pg_trace_owners {
    struct pg_trace_clock clock;
    struct pg_table process_of_thread;
    struct pg_table timeline_of_cpu;
    PG_VEC(pg_keyeds) timelines; /* the times at which a CPU switched, and to which process */
};

/* Takes what the record says about threads, switches or the clock, if anything. */
void pg_trace_owners_add(struct pg_trace_owners *owners, const struct pg_catalog *catalog,
                         const struct pg_data_record *record);

/* Call it after the last record. From then on, any thread may ask the questions below. */
void pg_trace_owners_finish(struct pg_trace_owners *owners);

/* PG_END_OF_TIME if it is not known. */
uint64_t pg_trace_time(const struct pg_trace_owners *owners, uint64_t ticks);

/* The process of a record. `thread` is the one that the record names, and `buffer_thread` and `cpu` are those of
 * its buffer. Each may be -1. The result may be PG_NO_PID. */
int32_t pg_trace_process(const struct pg_trace_owners *owners, int32_t thread, int32_t buffer_thread, int32_t cpu,
                         uint64_t time);

void pg_trace_owners_deinit(struct pg_trace_owners *owners);
