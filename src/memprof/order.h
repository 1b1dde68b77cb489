/* A heap profile arranged for output, by its contents alone. */
#pragma once

#include "base/sort.h"
#include "memprof/heap.h"

struct pg_ranking {
    pg_u32s ids;   /* in order */
    pg_u32s ranks; /* of each id */
};

/* The values are indexes of allocations or calls. The low half of a key is the rank of the site's stack. */
struct pg_heap_sites {
    const struct pg_keyed *items;
    size_t count;
};

/* An allocation is listed for each frame of its inline chain. */
struct pg_heap_record {
    uint32_t function;
    struct pg_heap_sites allocations, calls;
};

struct pg_heap_order {
    struct pg_ranking functions, frames;
    struct pg_ranking stacks;              /* compared from the root, so that neighbours share the most */
    PG_VEC(struct pg_heap_record) records; /* by GUID */
    pg_keyeds allocations, calls;
};

void pg_heap_order_init(struct pg_heap_order *order, const struct pg_heap *heap);
void pg_heap_order_deinit(struct pg_heap_order *order);

#define PG_AUTO_HEAP_ORDER __attribute__((cleanup(pg_heap_order_deinit)))
