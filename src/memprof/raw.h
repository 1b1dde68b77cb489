/* The files that clang's -fmemory-profile runtime writes, versions 3 to 5. They are read in one pass. */
#pragma once

#include "memprof/heap.h"
#include "os/input.h"

#define PG_RAW_HEAP_MAGIC UINT64_C(0xff6d70726f667281)

/* Mapped code, in the layout of the file. */
struct pg_raw_segment {
    uint64_t start, end, load_bias, build_id_size;
    char build_id[32];
};

typedef PG_VEC(struct pg_raw_segment) pg_raw_segments;

static inline struct pg_str pg_raw_build_id(const struct pg_raw_segment *segment)
{
    return (struct pg_str){segment->build_id, segment->build_id_size};
}

struct pg_raw_record {
    struct pg_u64_span addresses; /* leaf first; each lies within its call instruction */
    struct pg_u64_span histogram;
    const uint64_t *values; /* in the order of the visitor's schema */
};

struct pg_raw_visitor {
    const struct pg_heap_schema *schema;
    bool wants_histograms;
    /* Begins each of the file's profiles. The segments stay valid until the next one. */
    struct pg_error *(*profile)(void *context, const pg_raw_segments *segments);
    /* Takes one allocation context. The record is valid only during the call. */
    struct pg_error *(*record)(void *context, const struct pg_raw_record *record);
    void *context;
};

/* Reads every profile of the input, since the runtime appends to a file. A visitor's error ends the reading. */
struct pg_error *pg_raw_heap_read(struct pg_input *input, const struct pg_raw_visitor *visitor);
