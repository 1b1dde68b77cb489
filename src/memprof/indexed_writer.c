#include "memprof/indexed.h"

#include "memprof/order.h"

/* The newest container that clang 19 reads. clang 22 reads it too. */
enum { CONTAINER_VERSION = 12, SUMMARY_FIELDS = 6 };

struct indexed_writer {
    const struct pg_heap *heap;
    const struct pg_heap_order *order;
    unsigned version;
    pg_buffer *out;
    uint32_t *references; /* by a stack's rank: the number by which records refer to it */
    bool too_large;
};

/* Stores 8 bytes whatever the size, which is quicker than a copy of varying length. */
static inline void put(pg_buffer *out, uint64_t value, size_t size)
{
    pg_vec_reserve(out, out->count + sizeof value);
    memcpy(out->items + out->count, &value, sizeof value);
    out->count += size;
}

static size_t put_blanks(pg_buffer *out, size_t words)
{
    size_t at = out->count;
    while (words--)
        pg_buffer_u64(out, 0);
    return at;
}

static void patch(pg_buffer *out, size_t at, uint64_t value)
{
    memcpy(out->items + at, &value, sizeof value);
}

struct disk_table {
    size_t count;
    uint64_t (*key)(const struct indexed_writer *writer, size_t index);
    void (*put_data)(struct indexed_writer *writer, size_t index);
    bool states_key_size;
};

static void put_entry(struct indexed_writer *writer, const struct disk_table *table, size_t index)
{
    pg_buffer *out = writer->out;
    uint64_t key = table->key(writer, index);
    pg_buffer_u64(out, key); /* a key is its own hash */
    if (table->states_key_size)
        pg_buffer_u64(out, sizeof key);
    size_t size_at = put_blanks(out, 1);
    pg_buffer_u64(out, key);
    size_t start = out->count;
    table->put_data(writer, index);
    patch(out, size_at, out->count - start);
}

/* Writes the chains of a hash table, then its buckets, whose offset is returned. */
static uint64_t put_table(struct indexed_writer *writer, struct disk_table table)
{
    pg_buffer *out = writer->out;
    size_t bucket_count = 1;
    while (2 * bucket_count < table.count)
        bucket_count *= 2;
    PG_AUTO_FREE uint64_t *buckets = pg_alloc(bucket_count, sizeof *buckets);
    PG_AUTO_FREE struct pg_keyed *entries = pg_alloc(table.count, sizeof *entries);
    for (size_t i = 0; i < table.count; i++)
        entries[i] = (struct pg_keyed){table.key(writer, i) & (bucket_count - 1), i};
    pg_sort_keyed(entries, table.count);
    for (size_t next = 0, end = 0; next < table.count;) {
        while (end < table.count && entries[end].key == entries[next].key)
            end++;
        buckets[entries[next].key] = out->count;
        writer->too_large |= end - next > UINT16_MAX;
        put(out, end - next, sizeof(uint16_t));
        for (; next < end; next++)
            put_entry(writer, &table, entries[next].value);
    }
    put(out, 0, -out->count % sizeof(uint64_t));
    uint64_t offset = out->count;
    pg_buffer_u64(out, bucket_count);
    pg_buffer_u64(out, table.count);
    pg_vec_append(out, buckets, bucket_count * sizeof *buckets);
    return offset;
}

static uint64_t rank_as_key(const struct indexed_writer *writer, size_t rank)
{
    (void)writer;
    return rank;
}

static uint64_t record_key(const struct indexed_writer *writer, size_t index)
{
    return writer->heap->functions.items[writer->order->records.items[index].function].guid;
}

static void put_record(struct indexed_writer *writer, size_t index)
{
    const struct pg_heap *heap = writer->heap;
    const struct pg_heap_record *record = &writer->order->records.items[index];
    size_t reference_size = writer->version >= PG_HEAP_WITH_STACK_TREE ? sizeof(uint32_t) : sizeof(uint64_t);
    pg_buffer *out = writer->out;
    pg_buffer_u64(out, record->allocations.count);
    PG_EACH (site, &record->allocations) {
        if (record->allocations.items + record->allocations.count - site > PG_HEAP_AHEAD)
            __builtin_prefetch(pg_heap_values(heap, site[PG_HEAP_AHEAD].value));
        put(out, writer->references[(uint32_t)site->key], reference_size);
        const uint64_t *values = pg_heap_values(heap, site->value);
        for (size_t slot = 0; slot < heap->schema.count; slot++)
            put(out, values[slot], pg_heap_fields[heap->schema.fields[slot]].size);
    }
    pg_buffer_u64(out, record->calls.count);
    PG_EACH (site, &record->calls) {
        const struct pg_heap_call *call = &heap->calls.items[site->value];
        put(out, writer->references[(uint32_t)site->key], reference_size);
        if (writer->version >= PG_HEAP_WITH_CALLEES) {
            pg_buffer_u64(out, call->callees.count);
            PG_EACH (guid, &call->callees)
                pg_buffer_u64(out, *guid);
        }
    }
}

static uint64_t put_records(struct indexed_writer *writer)
{
    return put_table(writer, (struct disk_table){writer->order->records.count, record_key, put_record, true});
}

static void put_frame(struct indexed_writer *writer, size_t rank)
{
    const struct pg_heap_frame *frame = &writer->heap->frames.items[writer->order->frames.ids.items[rank]];
    pg_buffer_u64(writer->out, writer->heap->functions.items[frame->function].guid);
    pg_buffer_u64(writer->out, pg_pack(frame->column, frame->line_offset));
    put(writer->out, frame->is_inline, 1);
}

static void put_stack(struct indexed_writer *writer, size_t rank)
{
    uint32_t stack = writer->order->stacks.ids.items[rank];
    const uint32_t *frames = pg_heap_stack_frames(writer->heap, stack);
    for (size_t i = 0; i < writer->heap->stacks.items[stack].count; i++)
        pg_buffer_u64(writer->out, writer->order->frames.ranks.items[frames[i]]);
}

static void put_schema(struct indexed_writer *writer)
{
    pg_buffer_u64(writer->out, writer->heap->schema.count);
    for (size_t slot = 0; slot < writer->heap->schema.count; slot++)
        pg_buffer_u64(writer->out, writer->heap->schema.fields[slot] + 1U);
}

static void put_section_with_tables(struct indexed_writer *writer)
{
    pg_buffer *out = writer->out;
    const struct pg_heap *heap = writer->heap;
    uint64_t offsets[5];
    size_t offsets_at = put_blanks(out, PG_LENGTH(offsets));
    for (uint32_t rank = 0; rank < heap->stacks.count; rank++)
        writer->references[rank] = rank;
    put_schema(writer);
    offsets[0] = put_records(writer);
    offsets[1] = out->count;
    offsets[2] = put_table(writer, (struct disk_table){heap->frames.count, rank_as_key, put_frame, true});
    offsets[3] = out->count;
    offsets[4] = put_table(writer, (struct disk_table){heap->stacks.count, rank_as_key, put_stack, false});
    memcpy(out->items + offsets_at, offsets, sizeof offsets);
}

static uint32_t shared_callers(const struct pg_heap *heap, uint32_t a, uint32_t b)
{
    const uint32_t *frames_a = pg_heap_stack_frames(heap, a), *frames_b = pg_heap_stack_frames(heap, b);
    uint32_t count_a = heap->stacks.items[a].count, count_b = heap->stacks.items[b].count, shared = 0;
    while (shared < PG_MIN(count_a, count_b) && frames_a[count_a - 1 - shared] == frames_b[count_b - 1 - shared])
        shared++;
    return shared;
}

static inline uint32_t prepend(uint32_t *words, uint32_t *next, uint32_t value)
{
    words[--*next] = value;
    return *next;
}

/* An array of 32-bit words. A stack is its length, then its frames from the leaf; a negative word stands for the frames
 * that continue so many words further on. Jumps lead only forward, so the array is filled from its end. Returns where
 * it starts. */
static uint32_t fill_stack_tree(struct indexed_writer *writer, uint32_t *words, uint32_t next,
                                uint32_t *frame_positions)
{
    const struct pg_heap *heap = writer->heap;
    const uint32_t *sorted = writer->order->stacks.ids.items, *frame_ranks = writer->order->frames.ranks.items;
    for (size_t rank = 0; rank < heap->stacks.count; rank++) {
        if (rank + PG_HEAP_AHEAD < heap->stacks.count)
            pg_heap_prefetch(heap, sorted[rank + PG_HEAP_AHEAD], sorted[rank + PG_HEAP_AHEAD / 2]);
        const uint32_t *frames = pg_heap_stack_frames(heap, sorted[rank]);
        uint32_t count = heap->stacks.items[sorted[rank]].count;
        uint32_t shared = rank ? shared_callers(heap, sorted[rank - 1], sorted[rank]) : 0;
        if (shared)
            prepend(words, &next, next - 1 - frame_positions[shared - 1]);
        for (uint32_t depth = shared; depth < count; depth++)
            frame_positions[depth] = prepend(words, &next, frame_ranks[frames[count - 1 - depth]]);
        writer->references[rank] = prepend(words, &next, count);
    }
    return next;
}

static void put_stack_tree(struct indexed_writer *writer)
{
    const struct pg_heap *heap = writer->heap;
    size_t room = heap->stack_frames.count + heap->stacks.count;
    writer->too_large |= room > INT32_MAX;
    if (writer->too_large)
        return;
    PG_AUTO_FREE uint32_t *frame_positions =
        pg_alloc(PG_HEAP_MAX_FRAMES, sizeof *frame_positions); /* of the last stack, by depth */
    uint32_t *words = pg_dense_alloc(room * sizeof *words);
    uint32_t start = fill_stack_tree(writer, words, (uint32_t)room, frame_positions);
    for (size_t rank = 0; rank < heap->stacks.count; rank++)
        writer->references[rank] -= start;
    pg_vec_append(writer->out, words + start, (room - start) * sizeof *words);
    pg_dense_free(words, room * sizeof *words);
}

/* By clang's default thresholds, in its single precision: under 0.05 accesses a byte a second, for 200 s or more. */
static bool is_cold(const struct pg_heap *heap, size_t allocation)
{
    float count = (float)pg_heap_value(heap, allocation, PG_HEAP_ALLOC_COUNT);
    return count > 0 && (float)pg_heap_value(heap, allocation, PG_HEAP_TOTAL_LIFETIME_DENSITY) / count / 100 < 0.05F &&
           (float)pg_heap_value(heap, allocation, PG_HEAP_TOTAL_LIFETIME) / count >= 200 * 1000;
}

/* As in LLVM, the first allocation with a stack stands for all that have it, and no context counts as hot. */
static void put_heap_summary(struct indexed_writer *writer)
{
    struct {
        uint64_t contexts, cold, hot, largest_cold, largest_warm, largest_hot;
    } summary = {0};
    PG_EACH (stack, &writer->heap->stacks) {
        if (stack->first_allocation == PG_HEAP_NONE)
            continue;
        bool cold = is_cold(writer->heap, stack->first_allocation);
        uint64_t *largest = cold ? &summary.largest_cold : &summary.largest_warm;
        *largest = PG_MAX(*largest, pg_heap_value(writer->heap, stack->first_allocation, PG_HEAP_TOTAL_SIZE));
        summary.contexts++;
        summary.cold += cold;
    }
    put(writer->out, sizeof summary / sizeof(uint64_t), sizeof(uint32_t));
    pg_vec_append(writer->out, &summary, sizeof summary);
}

static void put_section_with_tree(struct indexed_writer *writer)
{
    pg_buffer *out = writer->out;
    uint64_t offsets[3];
    size_t offsets_at = put_blanks(out, PG_LENGTH(offsets));
    if (writer->version >= PG_HEAP_WITH_CALLEES) {
        pg_buffer_u64(out, 0); /* no data access profile */
        put_heap_summary(writer);
    }
    put_schema(writer);
    for (size_t rank = 0; rank < writer->heap->frames.count; rank++)
        put_frame(writer, rank);
    offsets[0] = out->count;
    put_stack_tree(writer);
    offsets[1] = out->count;
    offsets[2] = put_records(writer);
    memcpy(out->items + offsets_at, offsets, sizeof offsets);
}

/* The container wants a summary of its counters, with LLVM's cutoffs, even when there are none. */
static void put_counter_summary(pg_buffer *out)
{
    static const uint32_t cutoffs[] = {10000,  100000, 200000, 300000, 400000, 500000, 600000, 700000,
                                       800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999};
    pg_buffer_u64(out, SUMMARY_FIELDS);
    pg_buffer_u64(out, PG_LENGTH(cutoffs));
    put_blanks(out, SUMMARY_FIELDS);
    for (size_t i = 0; i < PG_LENGTH(cutoffs); i++) {
        pg_buffer_u64(out, cutoffs[i]);
        put_blanks(out, 2);
    }
}

struct pg_error *pg_indexed_heap_write(const struct pg_heap *heap, unsigned version, pg_buffer *out)
{
    PG_AUTO_HEAP_ORDER struct pg_heap_order order;
    pg_heap_order_init(&order, heap);
    PG_AUTO_FREE uint32_t *references = pg_alloc(heap->stacks.count, sizeof *references);
    struct indexed_writer writer = {heap, &order, version, out, references, false};
    struct pg_indexed_header header = {.magic = PG_INDEXED_MAGIC, .version = PG_INDEXED_HAS_HEAP | CONTAINER_VERSION};

    put_blanks(out, sizeof header / sizeof(uint64_t));
    put_counter_summary(out);
    header.counters = put_table(&writer, (struct disk_table){0});
    header.heap = out->count;
    pg_buffer_u64(out, version);
    if (version >= PG_HEAP_WITH_STACK_TREE)
        put_section_with_tree(&writer);
    else
        put_section_with_tables(&writer);
    header.binary_ids = put_blanks(out, 1);
    header.vtable_names = put_blanks(out, 1);
    memcpy(out->items, &header, sizeof header);
    return writer.too_large ? pg_error_new(PG_ERROR_BAD_INPUT, "the heap profile is too large for the indexed format")
                            : NULL;
}
