#include "memprof/order.h"

static void rank(struct pg_heap_sorted_ids *list, const pg_keyeds *sorted)
{
    *list = (struct pg_heap_sorted_ids){0};
    pg_vec_extend(&list->ids, sorted->count);
    pg_vec_extend(&list->ranks, sorted->count);
    for (uint32_t i = 0; i < sorted->count; i++) {
        list->ids.items[i] = (uint32_t)sorted->items[i].value;
        list->ranks.items[sorted->items[i].value] = i;
    }
}

static void rank_functions(struct pg_heap_order *order, const struct pg_heap *heap)
{
    PG_AUTO_FREE pg_keyeds keyed = {0};
    for (size_t i = 0; i < heap->functions.count; i++)
        pg_vec_push(&keyed, (struct pg_keyed){heap->functions.items[i].guid, i});
    pg_sort_keyed(keyed.items, keyed.count);
    rank(&order->functions, &keyed);
}

static void rank_frames(struct pg_heap_order *order, const struct pg_heap *heap)
{
    const struct pg_heap_frame *frames = heap->frames.items;
    PG_AUTO_FREE pg_keyeds keyed = {0};
    for (size_t i = 0; i < heap->frames.count; i++)
        pg_vec_push(&keyed, (struct pg_keyed){pg_pack(frames[i].column, frames[i].is_inline), i});
    pg_sort_keyed(keyed.items, keyed.count);
    PG_EACH (item, &keyed)
        item->key =
            pg_pack(order->functions.ranks.items[frames[item->value].function], frames[item->value].line_offset);
    pg_sort_keyed(keyed.items, keyed.count);
    rank(&order->frames, &keyed);
}

/* Stacks that agree in their `depth` outermost frames. */
struct tied_stacks {
    size_t first, count, depth;
};

/* As many frames as fit, from `depth` towards the leaf. A stack that ends early sorts first. */
static uint64_t stack_key(const struct pg_heap_order *order, const struct pg_heap *heap, uint32_t stack, size_t depth,
                          unsigned bits)
{
    const uint32_t *frames = pg_heap_stack_frames(heap, stack);
    size_t count = heap->stacks.items[stack].count, end = depth + 64 / bits;
    uint64_t key = 0;
    for (; depth < end; depth++)
        key = key << bits | (depth < count ? order->frames.ranks.items[frames[count - 1 - depth]] + 1 : 0);
    return key;
}

/* No two stacks are equal, so every tie is broken at some depth. */
static void rank_stacks(struct pg_heap_order *order, const struct pg_heap *heap)
{
    unsigned bits = 64 - (unsigned)__builtin_clzll(heap->frames.count | 1);
    PG_AUTO_FREE pg_keyeds keyed = {0};
    PG_AUTO_FREE PG_VEC(struct tied_stacks) ties = {0};
    pg_vec_extend(&keyed, heap->stacks.count);
    for (size_t i = 0; i < keyed.count; i++)
        keyed.items[i].value = i;
    pg_vec_push(&ties, (struct tied_stacks){0, keyed.count, 0});
    while (ties.count) {
        struct tied_stacks tie = ties.items[--ties.count];
        struct pg_keyed *items = keyed.items + tie.first;
        for (size_t i = 0; i < tie.count; i++) {
            if (i + PG_HEAP_AHEAD < tie.count)
                pg_heap_prefetch(heap, (uint32_t)items[i + PG_HEAP_AHEAD].value,
                                 (uint32_t)items[i + PG_HEAP_AHEAD / 2].value);
            items[i].key = stack_key(order, heap, (uint32_t)items[i].value, tie.depth, bits);
        }
        pg_sort_keyed(items, tie.count);
        for (size_t start = 0, end = 0; start < tie.count; start = end) {
            while (end < tie.count && items[end].key == items[start].key)
                end++;
            if (end - start > 1)
                pg_vec_push(&ties, (struct tied_stacks){tie.first + start, end - start, tie.depth + 64 / bits});
        }
    }
    rank(&order->stacks, &keyed);
}

static uint64_t site_key(const struct pg_heap_order *order, uint32_t function, uint32_t stack)
{
    return pg_pack(order->functions.ranks.items[function], order->stacks.ranks.items[stack]);
}

static void sort_sites(struct pg_heap_order *order, const struct pg_heap *heap)
{
    pg_vec_reserve(&order->allocations, heap->allocations.count);
    pg_vec_reserve(&order->calls, heap->calls.count);
    for (size_t i = 0; i < heap->allocations.count; i++) {
        uint32_t stack = heap->allocations.items[i].stack, length = pg_heap_chain_length(heap, stack);
        for (uint32_t depth = 0; depth < length; depth++)
            pg_vec_push(&order->allocations,
                        (struct pg_keyed){site_key(order, pg_heap_frame_at(heap, stack, depth)->function, stack), i});
    }
    for (size_t i = 0; i < heap->calls.count; i++)
        pg_vec_push(&order->calls,
                    (struct pg_keyed){site_key(order, heap->calls.items[i].function, heap->calls.items[i].stack), i});
    pg_sort_keyed(order->allocations.items, order->allocations.count);
    pg_sort_keyed(order->calls.items, order->calls.count);
}

static struct pg_heap_sites take_sites(const pg_keyeds *all, size_t *next, size_t function_rank)
{
    size_t first = *next;
    while (*next < all->count && all->items[*next].key >> 32 == function_rank)
        ++*next;
    return (struct pg_heap_sites){all->items + first, *next - first};
}

void pg_heap_order_init(struct pg_heap_order *order, const struct pg_heap *heap)
{
    *order = (struct pg_heap_order){0};
    rank_functions(order, heap);
    rank_frames(order, heap);
    rank_stacks(order, heap);
    sort_sites(order, heap);
    for (size_t i = 0, allocation = 0, call = 0; i < heap->functions.count; i++) {
        struct pg_heap_record record = {order->functions.ids.items[i], take_sites(&order->allocations, &allocation, i),
                                        take_sites(&order->calls, &call, i)};
        if (record.allocations.count || record.calls.count)
            pg_vec_push(&order->records, record);
    }
}

void pg_heap_order_deinit(struct pg_heap_order *order)
{
    struct pg_heap_sorted_ids *lists[] = {&order->functions, &order->frames, &order->stacks};
    for (size_t i = 0; i < PG_LENGTH(lists); i++) {
        free(lists[i]->ids.items);
        free(lists[i]->ranks.items);
    }
    free(order->records.items);
    free(order->allocations.items);
    free(order->calls.items);
}
