/* A vector of keyed items as a binary heap: its first item has the least key. */
#pragma once

#include "base/sort.h"

/* It does not allocate if the vector has room. */
static inline void pg_heap_push(pg_keyeds *heap, struct pg_keyed item)
{
    size_t at = heap->count;
    pg_vec_push(heap, item);
    for (; at && heap->items[(at - 1) / 2].key > item.key; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

/* Removes the first item of a heap that is not empty. */
static inline struct pg_keyed pg_heap_pop(pg_keyeds *heap)
{
    struct pg_keyed *items = heap->items, first = items[0], moved = items[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && items[child + 1].key < items[child].key;
        if (items[child].key >= moved.key)
            break;
        items[at] = items[child];
    }
    items[at] = moved;
    return first;
}
