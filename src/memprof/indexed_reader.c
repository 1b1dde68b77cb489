#include "memprof/indexed.h"

#include <inttypes.h>

#include "base/cursor.h"
#include "memprof/container.h"

/* A section of version 0 has no version number. It starts with an offset, which lies beyond its own header. */
enum { LEAST_OFFSET = 24, FRAME_SIZE = 17, DATA_ACCESS_COUNTS = 5 };

/* The file repeats an allocation under the function of each frame of its innermost inline chain, but it must be added
 * only once. So the first function under which a stack is met becomes its owner, and the others are passed over. */
struct stack_owner {
    uint32_t function;
    uint32_t
        repeats;   /* how often the function occurs in the chain, and so repeats each allocation; 0 for no owner yet */
    uint32_t seen; /* the copies met so far under the function */
};

struct indexed_reader {
    struct pg_heap *heap;
    const char *name;
    struct pg_str bytes, stack_tree;
    uint64_t version;
    struct pg_heap_schema schema;
    struct pg_table frames, stacks; /* from the file's ids to the heap's indexes */
    PG_VEC(struct stack_owner) owners;
    pg_u32s stack;
    pg_u64s callees;
};

static void indexed_reader_deinit(struct indexed_reader *reader)
{
    pg_table_deinit(&reader->frames);
    pg_table_deinit(&reader->stacks);
    free(reader->owners.items);
    free(reader->stack.items);
    free(reader->callees.items);
}

typedef void entry_reader(struct indexed_reader *reader, uint64_t key, struct pg_cursor *in);

static struct pg_error *damaged(const struct indexed_reader *reader, const char *part, uint64_t offset)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: damaged indexed profile: cannot read %s at byte %" PRIu64 "\nmerge it again", reader->name,
                        part, offset);
}

static void read_frame(struct indexed_reader *reader, uint64_t id, struct pg_cursor *in)
{
    struct pg_heap_frame frame = {.function = pg_heap_function(reader->heap, pg_cursor_u64(in))};
    frame.line_offset = pg_cursor_u32(in);
    frame.column = pg_cursor_u32(in);
    frame.is_inline = pg_cursor_u8(in);
    pg_table_put_index(&reader->frames, id, 0, pg_heap_frame(reader->heap, frame));
}

/* A negative word is a jump forward, to the frames that this stack shares with another. */
static uint32_t next_in_tree(struct pg_cursor *in)
{
    uint32_t word = pg_cursor_u32(in);
    if (word <= INT32_MAX)
        return word;
    pg_cursor_skip(in, (uint64_t)~word * sizeof word);
    return pg_cursor_u32(in);
}

/* Returns the stack's index, or fails the cursor and returns PG_HEAP_NONE. */
static uint32_t read_frame_list(struct indexed_reader *reader, struct pg_cursor *in, uint64_t count)
{
    if (!count || count > PG_HEAP_MAX_FRAMES)
        pg_cursor_fail(in);
    for (reader->stack.count = 0; reader->stack.count < count && !in->failed;) {
        uint64_t id = reader->version >= PG_HEAP_WITH_STACK_TREE ? next_in_tree(in) : pg_cursor_u64(in);
        uint32_t frame;
        if (!pg_table_find_index(&reader->frames, id, 0, &frame))
            pg_cursor_fail(in);
        pg_vec_push(&reader->stack, frame);
    }
    return in->failed ? PG_HEAP_NONE : pg_heap_stack(reader->heap, reader->stack.items, count);
}

static void read_stack(struct indexed_reader *reader, uint64_t id, struct pg_cursor *in)
{
    uint32_t stack = read_frame_list(reader, in, pg_cursor_left(in) / sizeof(uint64_t));
    if (stack != PG_HEAP_NONE)
        pg_table_put_index(&reader->stacks, id, 0, stack);
}

static uint32_t find_in_tree(struct indexed_reader *reader, uint32_t position)
{
    uint32_t stack;
    if (!pg_table_find_index(&reader->stacks, position, 0, &stack)) {
        struct pg_cursor in = pg_cursor_at(reader->stack_tree, position * sizeof position);
        stack = read_frame_list(reader, &in, pg_cursor_u32(&in));
        if (stack != PG_HEAP_NONE)
            pg_table_put_index(&reader->stacks, position, 0, stack);
    }
    return stack;
}

static uint32_t read_stack_reference(struct indexed_reader *reader, struct pg_cursor *in)
{
    uint32_t stack;
    if (reader->version >= PG_HEAP_WITH_STACK_TREE)
        stack = find_in_tree(reader, pg_cursor_u32(in));
    else if (reader->version < PG_HEAP_WITH_STACK_TABLE)
        stack = read_frame_list(reader, in, pg_cursor_u64(in));
    else if (!pg_table_find_index(&reader->stacks, pg_cursor_u64(in), 0, &stack))
        stack = PG_HEAP_NONE;
    if (stack == PG_HEAP_NONE)
        pg_cursor_fail(in);
    return stack;
}

static bool is_first_copy(struct indexed_reader *reader, uint32_t function, uint32_t stack)
{
    while (reader->owners.count <= stack)
        pg_vec_push(&reader->owners, (struct stack_owner){0});
    struct stack_owner *owner = &reader->owners.items[stack];
    if (!owner->repeats) {
        uint32_t repeats = 0;
        for (uint32_t depth = pg_heap_chain_length(reader->heap, stack); depth--;)
            repeats += pg_heap_frame_at(reader->heap, stack, depth)->function == function;
        *owner = (struct stack_owner){function, PG_MAX(repeats, 1), 0};
    }
    return owner->function == function && owner->seen++ % owner->repeats == 0;
}

static void read_allocation(struct indexed_reader *reader, uint32_t function, struct pg_cursor *in)
{
    uint32_t stack = read_stack_reference(reader, in);
    uint64_t fields[PG_HEAP_FIELDS] = {0}, values[PG_HEAP_FIELDS];
    for (size_t i = 0; i < reader->schema.count; i++)
        fields[reader->schema.fields[i]] = pg_cursor_fixed(in, pg_heap_fields[reader->schema.fields[i]].size);
    fields[PG_HEAP_HISTOGRAM_POINTER] = 0;
    for (size_t slot = 0; slot < reader->heap->schema.count; slot++)
        values[slot] = fields[reader->heap->schema.fields[slot]];
    if (!in->failed && is_first_copy(reader, function, stack))
        pg_heap_add_allocation(reader->heap, stack, values, (struct pg_u64_span){0});
}

static void read_call(struct indexed_reader *reader, uint32_t function, struct pg_cursor *in)
{
    uint32_t stack = read_stack_reference(reader, in);
    uint64_t count = reader->version >= PG_HEAP_WITH_CALLEES ? pg_cursor_u64(in) : 0;
    for (reader->callees.count = 0; reader->callees.count < count && !in->failed;)
        pg_vec_push(&reader->callees, pg_cursor_u64(in));
    if (!in->failed)
        pg_heap_add_call(reader->heap, (struct pg_heap_call){function, stack, {reader->callees.items, count}});
}

static void read_record(struct indexed_reader *reader, uint64_t guid, struct pg_cursor *in)
{
    uint32_t function = pg_heap_function(reader->heap, guid);
    for (uint64_t count = pg_cursor_u64(in); count && !in->failed; count--)
        read_allocation(reader, function, in);
    for (uint64_t count = pg_cursor_u64(in); count && !in->failed; count--)
        read_call(reader, function, in);
}

/* The chains of a hash table lie side by side from `chains`, and end within the padding before `buckets`. */
static struct pg_error *read_table(struct indexed_reader *reader, const char *part, uint64_t chains, uint64_t buckets,
                                   entry_reader *read_entry)
{
    struct pg_cursor head = pg_cursor_at(reader->bytes, buckets);
    pg_cursor_u64(&head);
    uint64_t count = pg_cursor_u64(&head);
    if (head.failed)
        return damaged(reader, "a hash table", buckets);
    struct pg_cursor in = pg_cursor_at((struct pg_str){reader->bytes.data, buckets}, chains);
    for (uint16_t in_chain = 0; count; count--, in_chain--) {
        size_t offset = pg_cursor_offset(&in);
        in_chain = in_chain ? in_chain : pg_cursor_u16(&in);
        uint64_t hash = pg_cursor_u64(&in);
        uint64_t key_size = read_entry == read_stack ? sizeof hash : pg_cursor_u64(&in);
        uint64_t size = pg_cursor_u64(&in), key = pg_cursor_u64(&in);
        struct pg_cursor data = pg_cursor_at(pg_cursor_take(&in, size), 0);
        read_entry(reader, key, &data);
        if (in.failed || data.failed || pg_cursor_left(&data) || !in_chain || key_size != sizeof key || key != hash)
            return damaged(reader, part, offset);
    }
    return in.failed || pg_cursor_left(&in) >= sizeof(uint64_t) ? damaged(reader, "a hash table", buckets) : NULL;
}

static struct pg_error *read_schema(struct indexed_reader *reader, struct pg_cursor *in)
{
    size_t offset = pg_cursor_offset(in);
    uint64_t count = pg_cursor_u64(in);
    uint32_t present = 0;
    if (in->failed || count > PG_HEAP_FIELDS)
        return damaged(reader, "the schema", offset);
    while (reader->schema.count < count) {
        uint64_t field = pg_cursor_u64(in) - 1;
        if (field >= PG_HEAP_FIELDS)
            return damaged(reader, "the schema", offset);
        reader->schema.fields[reader->schema.count++] = (uint8_t)field;
        present |= 1U << field;
    }
    reader->heap->missing_fields |= ~present;
    return NULL;
}

static struct pg_error *read_section_with_tables(struct indexed_reader *reader, struct pg_cursor *in)
{
    uint64_t records = pg_cursor_u64(in), frame_chains = pg_cursor_u64(in), frames = pg_cursor_u64(in);
    bool has_stacks = reader->version == PG_HEAP_WITH_STACK_TABLE;
    uint64_t stack_chains = has_stacks ? pg_cursor_u64(in) : 0, stacks = has_stacks ? pg_cursor_u64(in) : 0;
    PG_TRY(read_schema(reader, in));
    PG_TRY(read_table(reader, "a frame", frame_chains, frames, read_frame));
    if (has_stacks)
        PG_TRY(read_table(reader, "a call stack", stack_chains, stacks, read_stack));
    return read_table(reader, "a function's record", pg_cursor_offset(in), records, read_record);
}

/* An empty one is a row of counts that are all 0. */
static struct pg_error *refuse_data_accesses(const struct indexed_reader *reader, uint64_t offset)
{
    struct pg_cursor in = pg_cursor_at(reader->bytes, offset);
    for (size_t i = 0; offset && i < DATA_ACCESS_COUNTS; i++)
        if (pg_cursor_u64(&in))
            return pg_container_holds_more(reader->name, "data access profiles");
    return in.failed ? damaged(reader, "the data access profile", offset) : NULL;
}

static struct pg_error *read_section_with_tree(struct indexed_reader *reader, struct pg_cursor *in)
{
    uint64_t tree = pg_cursor_u64(in), record_chains = pg_cursor_u64(in), records = pg_cursor_u64(in);
    if (reader->version >= PG_HEAP_WITH_CALLEES) {
        PG_TRY(refuse_data_accesses(reader, pg_cursor_u64(in)));
        pg_cursor_skip(in, pg_cursor_u32(in) * sizeof(uint64_t)); /* the summary */
    }
    PG_TRY(read_schema(reader, in));
    size_t offset = pg_cursor_offset(in);
    struct pg_cursor frames = pg_cursor_at(pg_cursor_take(in, tree - offset), 0);
    reader->stack_tree = pg_cursor_take(in, record_chains - tree);
    if (in->failed || pg_cursor_left(&frames) % FRAME_SIZE)
        return damaged(reader, "the frames", offset);
    for (uint64_t id = 0; pg_cursor_left(&frames); id++)
        read_frame(reader, id, &frames);
    return read_table(reader, "a function's record", record_chains, records, read_record);
}

struct pg_error *pg_indexed_heap_read(struct pg_heap *heap, const char *name, struct pg_str bytes)
{
    PG_CLEANUP(indexed_reader_deinit) struct indexed_reader reader = {.heap = heap, .name = name, .bytes = bytes};
    uint64_t offset;
    PG_TRY(pg_container_find_heap(name, bytes, &offset));
    struct pg_cursor in = pg_cursor_at(bytes, offset);
    reader.version = pg_cursor_u64(&in);
    if (reader.version >= LEAST_OFFSET) {
        reader.version = 0;
        in = pg_cursor_at(bytes, offset);
    }
    if (reader.version > PG_HEAP_NEWEST)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s: MemProf section version %" PRIu64 " is not supported\nprofgen reads versions up to %d",
                            name, reader.version, PG_HEAP_NEWEST);
    pg_heap_begin_profile(heap);
    return reader.version >= PG_HEAP_WITH_STACK_TREE ? read_section_with_tree(&reader, &in)
                                                     : read_section_with_tables(&reader, &in);
}
