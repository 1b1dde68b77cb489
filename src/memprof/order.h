/* The order in which a heap profile is written. It depends only on the contents, and not on the order of the inputs. */
#pragma once

#include "base/sort.h"
#include "memprof/heap.h"

struct pg_heap_sorted_ids {
    pg_u32s ids;   /* the indexes of the heap's functions, frames or stacks, in sorted order */
    pg_u32s ranks; /* by index: where it stands in `ids` */
};

/* The values are indexes of allocations or calls. The low half of a key is the rank of the site's stack. */
struct pg_heap_sites {
    const struct pg_keyed *items;
    size_t count;
};

/* The sites of one function. An allocation belongs to each function of its innermost inline chain. */
struct pg_heap_record {
    uint32_t function;
    struct pg_heap_sites allocations, calls;
};

struct pg_heap_order {
    struct pg_heap_sorted_ids functions, frames;
    struct pg_heap_sorted_ids stacks;      /* compared from the root, so that neighbours share the most */
    PG_VEC(struct pg_heap_record) records; /* by GUID */
    pg_keyeds allocations, calls;
};

/* The order is valid until the heap changes. */
void pg_heap_order_init(struct pg_heap_order *order, const struct pg_heap *heap);
void pg_heap_order_deinit(struct pg_heap_order *order);

#define PG_AUTO_HEAP_ORDER __attribute__((cleanup(pg_heap_order_deinit)))
