/* One thread's counting of samples against one binary. */
#pragma once

#include "perf/samples.h"
#include "unwind/automaton.h"
#include "unwind/stacks.h"

struct pg_unwind_stats {
    uint64_t used;
    uint64_t in_prolog, without_stack; /* dropped */
    uint64_t without_caller;           /* used, but the stack ends at the binary's own leaf */
    struct pg_walk_stats walk;
};

struct pg_unwinder {
    struct pg_binary *binary;
    bool for_gcc; /* stacks are not looked at, and first times are kept */
    struct pg_automaton automaton;
    struct pg_stack_reader stack_reader;
    pg_u32s frames;
    struct pg_unwind_stats stats;
    struct pg_counters counters;
};

/* Where a binary lies in a sample's process: in those of these images that have its number. */
struct pg_placement {
    const struct pg_image *images;
    size_t count;
    uint32_t number;
};

struct pg_unwinder *pg_unwinder_create(struct pg_binary *binary, bool with_stacks, bool symbols_are_functions);
void pg_unwinder_destroy(struct pg_unwinder *unwinder);

struct pg_error *pg_unwinder_add(struct pg_unwinder *unwinder, const struct pg_batch *batch,
                                 const struct pg_sample *sample, struct pg_placement placement);

/* Reads the debug information of the code that was sampled since the last call, so that less of that is left for when
 * only one thread works. An error comes up again when the information is needed. */
void pg_unwinder_read_ahead(struct pg_unwinder *unwinder, bool bodies);

/* Fills the counters and completes the stats. */
void pg_unwinder_finish(struct pg_unwinder *unwinder);

/* Adds what a finished unwinder counted. The stats may be added alone. */
void pg_unwinder_merge(struct pg_unwinder *unwinder, struct pg_counters *counters);
void pg_unwind_stats_add(struct pg_unwind_stats *to, const struct pg_unwind_stats *from);

/* Of images that rise and do not overlap. NULL if none holds the address. */
static inline const struct pg_image *pg_image_at(const struct pg_image *images, size_t count, uint64_t address)
{
    size_t after;
    PG_PARTITION(after, count, images[after].start <= address);
    return after && address - images[after - 1].start < images[after - 1].size ? &images[after - 1] : NULL;
}
