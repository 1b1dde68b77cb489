/* A symbolized heap profile. Functions, frames and stacks are stored once, and known by their index.
 *
 * Two allocation sites, or two call sites, can have equal frames, as when the optimizer copies a call. A lone profile
 * keeps such duplicates apart, as llvm-profdata does, because clang judges each by itself. Nothing tells which
 * duplicate in one profile belongs to which in another, so they are summed once a second profile begins. */
#pragma once

#include "base/arena.h"
#include "base/str.h"
#include "base/table.h"
#include "base/vec.h"
#include "memprof/fields.h"

/* The runtime records up to 255 addresses, and inlining multiplies them. */
enum { PG_HEAP_MAX_FRAMES = 1 << 14 };

/* In place of an index. */
#define PG_HEAP_NONE UINT32_MAX

struct pg_heap_function {
    uint64_t guid;
    struct pg_str name; /* empty if unknown */
};

struct pg_heap_frame {
    uint32_t function, line_offset, column;
    bool is_inline;
};

struct pg_heap_stack {
    size_t first; /* where its frames begin in stack_frames; the innermost comes first */
    uint32_t count;
    uint32_t first_allocation; /* the index of the first that has this stack, or PG_HEAP_NONE */
};

struct pg_u64_span {
    const uint64_t *items;
    size_t count;
};

struct pg_heap_allocation {
    uint32_t stack;
    struct pg_u64_span histogram;
};

struct pg_heap_call {
    uint32_t function, stack;
    struct pg_u64_span callees; /* GUIDs */
};

struct pg_heap {
    struct pg_heap_schema schema;
    uint32_t missing_fields; /* a bit for each field that some input did not store */
    size_t profile_count;
    PG_VEC(struct pg_heap_function) functions;
    PG_VEC(struct pg_heap_frame) frames;
    PG_VEC(struct pg_heap_stack) stacks;
    pg_u32s stack_frames;
    PG_VEC(struct pg_heap_allocation) allocations;
    pg_u64s values; /* schema.count for each allocation */
    PG_VEC(struct pg_heap_call) calls;
    struct pg_table function_ids, frame_ids, stack_ids, call_ids;
    struct pg_arena arena;
};

/* Makes an empty profile that stores every field of an allocation, or only the four that clang uses. */
void pg_heap_init(struct pg_heap *heap, bool full_schema);
void pg_heap_deinit(struct pg_heap *heap);

/* Call it before adding the sites of each profile. */
void pg_heap_begin_profile(struct pg_heap *heap);

/* These find or add an item, and return its index. A stack is given as indexes of frames, innermost first. */
uint32_t pg_heap_function(struct pg_heap *heap, uint64_t guid);
uint32_t pg_heap_frame(struct pg_heap *heap, struct pg_heap_frame frame);
uint32_t pg_heap_stack(struct pg_heap *heap, const uint32_t *frames, size_t count);

/* Copies the name, if the profile has a function with its GUID. Returns whether it has. */
bool pg_heap_name_function(struct pg_heap *heap, uint64_t guid, struct pg_str name);

/* These copy what they are given. `values` are in the order of the heap's schema. */
void pg_heap_add_allocation(struct pg_heap *heap, uint32_t stack, const uint64_t *values, struct pg_u64_span histogram);
void pg_heap_add_call(struct pg_heap *heap, struct pg_heap_call call);

static inline const uint32_t *pg_heap_stack_frames(const struct pg_heap *heap, uint32_t stack)
{
    return heap->stack_frames.items + heap->stacks.items[stack].first;
}

/* A loop that visits the stacks in sorted order would miss the cache at each one. So it prefetches the stack that it
 * will reach in PG_HEAP_AHEAD iterations (`far`), and the frames of the one at half that distance (`near`). */
enum { PG_HEAP_AHEAD = 16 };

/* gcc deletes a call that only prefetches, unless it has inlined it first. */
__attribute__((always_inline)) static inline void pg_heap_prefetch(const struct pg_heap *heap, uint32_t far,
                                                                   uint32_t near)
{
    const uint32_t *frames = pg_heap_stack_frames(heap, near);
    uint32_t count = heap->stacks.items[near].count;
    __builtin_prefetch(&heap->stacks.items[far]);
    __builtin_prefetch(frames + count - 1);
    __builtin_prefetch(frames + count / 2);
    __builtin_prefetch(frames);
}

static inline const struct pg_heap_frame *pg_heap_frame_at(const struct pg_heap *heap, uint32_t stack, size_t depth)
{
    return &heap->frames.items[pg_heap_stack_frames(heap, stack)[depth]];
}

/* How many frames make up the leaf's inline chain, which ends with the first that is not inline. */
uint32_t pg_heap_chain_length(const struct pg_heap *heap, uint32_t stack);

static inline uint64_t *pg_heap_values(const struct pg_heap *heap, size_t allocation)
{
    return heap->values.items + allocation * heap->schema.count;
}

static inline uint64_t pg_heap_value(const struct pg_heap *heap, size_t allocation, enum pg_heap_field field)
{
    return pg_heap_values(heap, allocation)[heap->schema.slots[field]];
}
