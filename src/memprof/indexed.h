/* The indexed profile that clang's -fmemory-profile-use reads: the container of instrumentation profiles, with no
 * counters and one MemProf section. Offsets count from the start of the file. */
#pragma once

#include "base/buffer.h"
#include "memprof/heap.h"

#define PG_INDEXED_MAGIC UINT64_C(0x8169666f72706cff)
#define PG_INDEXED_HAS_HEAP (UINT64_C(1) << 62)

struct pg_indexed_header {
    uint64_t magic, version, unused, hash_kind;
    uint64_t counters, heap, binary_ids, traces, vtable_names;
};

/* Versions of the section. */
enum {
    PG_HEAP_WITH_STACK_TABLE = 2,
    PG_HEAP_WITH_STACK_TREE = 3,
    PG_HEAP_WITH_CALLEES = 4,
    PG_HEAP_NEWEST = 4,
};

/* Adds a whole file, with a section of any version, to the profile. `name` is for messages. */
struct pg_error *pg_indexed_heap_read(struct pg_heap *heap, const char *name, struct pg_str bytes);

/* Fills an empty buffer. The version is at least PG_HEAP_WITH_STACK_TABLE. */
struct pg_error *pg_indexed_heap_write(const struct pg_heap *heap, unsigned version, pg_buffer *out);
