/* Turns the addresses of raw heap profiles into frames, each address once. */
#pragma once

#include "binary/binary.h"
#include "memprof/raw.h"

struct pg_profiled_binary {
    struct pg_binary *binary;
    bool mapped;               /* whether any raw profile has a segment with its build id */
    size_t matchable;          /* how many of its frames have the debug information that clang needs to match them */
    struct pg_str unmatchable; /* the name of the first function that lacks it, or empty */
};

/* The inline chain at one address of a binary. It is empty if the address is dropped. */
struct pg_heap_location {
    uint32_t first, count; /* in chain_frames */
    bool seen_as_leaf, seen_as_caller;
};

struct pg_heap_symbolizer {
    struct pg_heap *heap;
    PG_VEC(struct pg_profiled_binary) binaries;
    uint64_t dropped_frames, dropped_contexts;

    const pg_raw_segments *segments;
    struct pg_table by_address, by_pc; /* to a location's index; `by_address` is emptied for each profile */
    PG_VEC(struct pg_heap_location) locations;
    pg_u32s chain_frames, stack;
    pg_source_frames source;
};

/* Start from a zeroed symbolizer whose heap is set. `options` may be NULL. */
struct pg_error *pg_heap_symbolizer_add_binary(struct pg_heap_symbolizer *symbolizer, const char *path,
                                               const struct pg_binary_options *options);
void pg_heap_symbolizer_deinit(struct pg_heap_symbolizer *symbolizer);

/* Begins a profile. Returns whether it maps any of the binaries. */
bool pg_heap_symbolizer_begin(struct pg_heap_symbolizer *symbolizer, const pg_raw_segments *segments);

/* Adds the record's allocation site and call sites to the heap profile. */
struct pg_error *pg_heap_symbolizer_add(struct pg_heap_symbolizer *symbolizer, const struct pg_raw_record *record);

/* Looks in the binaries for the names that indexed profiles leave out. */
struct pg_error *pg_heap_symbolizer_find_names(struct pg_heap_symbolizer *symbolizer);
