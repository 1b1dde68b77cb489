#include "memprof/heap.h"

#include "base/count.h"

void pg_heap_init(struct pg_heap *heap, bool full_schema)
{
    *heap = (struct pg_heap){.schema = pg_heap_schema(full_schema)};
}

void pg_heap_deinit(struct pg_heap *heap)
{
    free(heap->functions.items);
    free(heap->frames.items);
    free(heap->stacks.items);
    free(heap->stack_frames.items);
    free(heap->allocations.items);
    free(heap->values.items);
    free(heap->calls.items);
    pg_table_deinit(&heap->function_ids);
    pg_table_deinit(&heap->frame_ids);
    pg_table_deinit(&heap->stack_ids);
    pg_table_deinit(&heap->call_ids);
    pg_arena_deinit(&heap->arena);
}

uint32_t pg_heap_function(struct pg_heap *heap, uint64_t guid)
{
    return pg_table_find_or_push(&heap->function_ids, guid, 0, &heap->functions,
                                 (struct pg_heap_function){.guid = guid});
}

bool pg_heap_name_function(struct pg_heap *heap, uint64_t guid, struct pg_str name)
{
    uint32_t index;
    if (!pg_table_find_index(&heap->function_ids, guid, 0, &index))
        return false;
    struct pg_heap_function *function = &heap->functions.items[index];
    if (name.size && !function->name.size)
        function->name = (struct pg_str){pg_arena_copy(&heap->arena, name.data, name.size), name.size};
    return true;
}

uint32_t pg_heap_frame(struct pg_heap *heap, struct pg_heap_frame frame)
{
    uint64_t position = pg_pack(frame.line_offset, frame.column);
    uint32_t function_and_flag = frame.function << 1 | frame.is_inline, index;
    if (!pg_table_find_index(&heap->frame_ids, position, function_and_flag, &index)) {
        index = (uint32_t)heap->frames.count;
        pg_vec_push(&heap->frames, frame);
        pg_table_put_index(&heap->frame_ids, position, function_and_flag, index);
    }
    return index;
}

uint32_t pg_heap_stack(struct pg_heap *heap, const uint32_t *frames, size_t count)
{
    size_t size = count * sizeof *frames;
    uint64_t hash = pg_str_hash((struct pg_str){(const char *)frames, size});
    uint32_t collisions = 0, index;
    for (; pg_table_find_index(&heap->stack_ids, hash, collisions, &index); collisions++)
        if (heap->stacks.items[index].count == count && memcmp(pg_heap_stack_frames(heap, index), frames, size) == 0)
            return index;
    index = (uint32_t)heap->stacks.count;
    size_t first = heap->stack_frames.count;
    pg_vec_append(&heap->stack_frames, frames, count);
    pg_vec_push(&heap->stacks, (struct pg_heap_stack){first, (uint32_t)count, PG_HEAP_NONE});
    pg_table_put_index(&heap->stack_ids, hash, collisions, index);
    return index;
}

uint32_t pg_heap_chain_length(const struct pg_heap *heap, uint32_t stack)
{
    uint32_t length = 1;
    while (length < heap->stacks.items[stack].count && pg_heap_frame_at(heap, stack, length - 1)->is_inline)
        length++;
    return length;
}

/* The items of every stored span belong to the arena, so they may be changed. */
static uint64_t *lengthen(struct pg_heap *heap, struct pg_u64_span *span, size_t count)
{
    if (count > span->count) {
        uint64_t *longer = pg_arena_alloc(&heap->arena, count * sizeof *longer);
        if (span->count)
            memcpy(longer, span->items, span->count * sizeof *longer);
        *span = (struct pg_u64_span){longer, count};
    }
    return (uint64_t *)span->items;
}

void pg_heap_add_allocation(struct pg_heap *heap, uint32_t stack, const uint64_t *values, struct pg_u64_span histogram)
{
    uint32_t *first = &heap->stacks.items[stack].first_allocation;
    size_t index = *first != PG_HEAP_NONE && heap->profile_count > 1 ? *first : heap->allocations.count;
    if (index == heap->allocations.count) {
        pg_vec_append(&heap->values, values, heap->schema.count);
        pg_vec_push(&heap->allocations, (struct pg_heap_allocation){.stack = stack});
        if (*first == PG_HEAP_NONE)
            *first = (uint32_t)index;
    } else {
        pg_heap_values_merge(&heap->schema, pg_heap_values(heap, index), values);
    }
    uint64_t *buckets = lengthen(heap, &heap->allocations.items[index].histogram, histogram.count);
    for (size_t i = 0; i < histogram.count; i++)
        pg_count_add(&buckets[i], histogram.items[i]);
}

static void add_callees(struct pg_heap *heap, struct pg_u64_span *callees, struct pg_u64_span more)
{
    PG_CLEANUP(pg_table_deinit) struct pg_table known = {0};
    PG_AUTO_FREE pg_u64s added = {0};
    PG_EACH (guid, callees)
        pg_table_put(&known, *guid, 0, 1);
    PG_EACH (guid, &more)
        if (!pg_table_get(&known, *guid, 0))
            pg_vec_push(&added, *guid);
    size_t old = callees->count;
    if (added.count)
        memcpy(lengthen(heap, callees, old + added.count) + old, added.items, added.count * sizeof *added.items);
}

void pg_heap_add_call(struct pg_heap *heap, struct pg_heap_call call)
{
    uint32_t index;
    if (!pg_table_find_index(&heap->call_ids, call.function, call.stack, &index) || heap->profile_count <= 1) {
        index = (uint32_t)heap->calls.count;
        pg_vec_push(&heap->calls, (struct pg_heap_call){.function = call.function, .stack = call.stack});
        pg_table_put_index(&heap->call_ids, call.function, call.stack, index);
    }
    if (call.callees.count)
        add_callees(heap, &heap->calls.items[index].callees, call.callees);
}

/* Adds every site again. The lists can only shrink, so they are rebuilt in place. */
static void sum_duplicate_sites(struct pg_heap *heap)
{
    size_t allocations = heap->allocations.count, calls = heap->calls.count;
    heap->allocations.count = heap->values.count = heap->calls.count = 0;
    pg_table_deinit(&heap->call_ids);
    PG_EACH (stack, &heap->stacks)
        stack->first_allocation = PG_HEAP_NONE;
    for (size_t i = 0; i < allocations; i++) {
        uint64_t values[PG_HEAP_FIELDS];
        memcpy(values, pg_heap_values(heap, i), heap->schema.count * sizeof *values);
        pg_heap_add_allocation(heap, heap->allocations.items[i].stack, values, heap->allocations.items[i].histogram);
    }
    for (size_t i = 0; i < calls; i++)
        pg_heap_add_call(heap, heap->calls.items[i]);
}

void pg_heap_begin_profile(struct pg_heap *heap)
{
    if (++heap->profile_count == 2)
        sum_duplicate_sites(heap);
}
