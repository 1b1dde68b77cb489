#include "memprof/raw.h"

#include <inttypes.h>

enum { OLDEST = 3, FIRST_WITH_HISTOGRAMS = 4, FIRST_WITH_SHORT_BUCKETS = 5, NEWEST = 5, CHUNK = 1 << 17 };

struct raw_header {
    uint64_t magic, version, size, segments, records, stacks;
};

/* A record that waits for its stack, which comes later in the file. */
struct pending_record {
    uint64_t stack_id;
    size_t first_bucket;
    uint32_t bucket_count;
    bool delivered;
};

struct raw_reader {
    struct pg_input *input;
    const struct pg_raw_visitor *visitor;
    pg_buffer window;
    size_t used;              /* of the window */
    uint64_t position, limit; /* in the file; the limit ends the current part */
    const char *part;
    struct raw_header header;
    uint8_t offsets[PG_HEAP_FIELDS + 1];
    pg_raw_segments segments;
    PG_VEC(struct pending_record) pending;
    uint32_t next_pending;
    struct pg_table pending_by_stack;
    pg_u64s values, buckets, addresses;
};

static void raw_reader_deinit(struct raw_reader *reader)
{
    free(reader->window.items);
    free(reader->segments.items);
    free(reader->pending.items);
    pg_table_deinit(&reader->pending_by_stack);
    free(reader->values.items);
    free(reader->buckets.items);
    free(reader->addresses.items);
}

static struct pg_error *damaged(const struct raw_reader *reader, const char *why)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: damaged raw heap profile: %s, near byte %" PRIu64 " in the %s\nrecord it again",
                        pg_input_name(reader->input), why, reader->position, reader->part);
}

static struct pg_error *cut_short(const struct raw_reader *reader)
{
    return pg_error_new(PG_ERROR_BAD_INPUT,
                        "%s: the raw heap profile is cut short at byte %" PRIu64 ", in the %s\n"
                        "the program may have been killed while writing it, or the disk was full",
                        pg_input_name(reader->input), reader->position + (reader->window.count - reader->used),
                        reader->part);
}

/* Grows by chunks, so that a damaged size costs no more memory than the file has bytes. */
static struct pg_error *fill(struct raw_reader *reader, size_t size)
{
    pg_buffer *window = &reader->window;
    window->count -= reader->used;
    if (window->count)
        memmove(window->items, window->items + reader->used, window->count);
    reader->used = 0;
    for (size_t before = SIZE_MAX; window->count < size && window->count != before;) {
        before = window->count;
        PG_TRY(pg_input_read(reader->input, CHUNK, window));
    }
    return NULL;
}

/* The bytes are valid until the next call. */
static inline struct pg_error *take(struct raw_reader *reader, uint64_t count, size_t size, const char **ret)
{
    *ret = "";
    if (__builtin_mul_overflow(count, size, &size) || size > reader->limit - reader->position)
        return damaged(reader, "a count is too large");
    if (size > reader->window.count - reader->used) {
        PG_TRY(fill(reader, size));
        if (size > reader->window.count)
            return cut_short(reader);
    }
    *ret = reader->window.items + reader->used;
    reader->used += size;
    reader->position += size;
    return NULL;
}

static inline struct pg_error *copy(struct raw_reader *reader, void *to, size_t size)
{
    const char *bytes;
    PG_TRY(take(reader, 1, size, &bytes));
    memcpy(to, bytes, size);
    return NULL;
}

/* Parts are padded to 8 bytes. More than that is left over only if a count is too small. */
static struct pg_error *leave_part(struct raw_reader *reader)
{
    const char *padding;
    uint64_t left = reader->limit - reader->position;
    return left >= sizeof(uint64_t) ? damaged(reader, "a count is too small") : take(reader, left, 1, &padding);
}

static struct pg_error *read_header(struct raw_reader *reader)
{
    struct raw_header *header = &reader->header;
    uint64_t start = reader->position;
    reader->part = "header";
    reader->limit = UINT64_MAX;
    PG_TRY(copy(reader, header, sizeof *header));
    if (header->magic != PG_RAW_HEAP_MAGIC)
        return damaged(reader, "what follows a profile is not another one");
    if (header->version < OLDEST || header->version > NEWEST)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "%s: raw heap profile version %" PRIu64 " is not supported\n"
                            "profgen reads versions %d to %d; clang 19 writes 4 and clang 22 writes 5",
                            pg_input_name(reader->input), header->version, OLDEST, NEWEST);
    if (header->segments < sizeof *header || header->records < header->segments || header->stacks < header->records ||
        header->size < header->stacks || header->size > UINT64_MAX - start)
        return damaged(reader, "the offsets are out of order");
    reader->limit = start + header->segments;
    return leave_part(reader);
}

static struct pg_error *read_segment(struct raw_reader *reader)
{
    struct pg_raw_segment segment;
    PG_TRY(copy(reader, &segment, sizeof segment));
    if (segment.build_id_size > sizeof segment.build_id || segment.start > segment.end)
        return damaged(reader, "a segment is impossible");
    pg_vec_push(&reader->segments, segment);
    return NULL;
}

static inline uint64_t field_value(const struct raw_reader *reader, const char *record, size_t field)
{
    if (field == PG_HEAP_HISTOGRAM_POINTER ||
        (field == PG_HEAP_HISTOGRAM_SIZE && reader->header.version < FIRST_WITH_HISTOGRAMS))
        return 0;
    uint32_t halves[2] = {0};
    memcpy(&halves[0], record + reader->offsets[field], sizeof *halves);
    if (pg_heap_fields[field].size == sizeof halves)
        memcpy(&halves[1], record + reader->offsets[field] + sizeof *halves, sizeof *halves);
    return pg_pack(halves[1], halves[0]);
}

/* A short bucket is a 4-bit exponent above a 12-bit mantissa. */
static struct pg_error *read_histogram(struct raw_reader *reader, uint64_t stack_id, uint32_t count)
{
    bool is_short = reader->header.version >= FIRST_WITH_SHORT_BUCKETS;
    size_t size = is_short ? sizeof(uint16_t) : sizeof(uint64_t);
    const char *bytes;
    PG_TRY(take(reader, count, size, &bytes));
    uint32_t kept = reader->visitor->wants_histograms ? count : 0;
    pg_vec_push(&reader->pending, (struct pending_record){stack_id, reader->buckets.count, kept, false});
    for (size_t i = 0; i < kept; i++) {
        uint64_t bucket = 0;
        memcpy(&bucket, bytes + i * size, size);
        pg_vec_push(&reader->buckets, is_short ? (bucket & 0xfff) << (bucket >> 12) : bucket);
    }
    return NULL;
}

static struct pg_error *read_record(struct raw_reader *reader)
{
    const struct pg_heap_schema *schema = reader->visitor->schema;
    size_t fields = reader->header.version < FIRST_WITH_HISTOGRAMS ? PG_HEAP_HISTOGRAM_SIZE : PG_HEAP_FIELDS;
    uint64_t stack_id;
    const char *record;
    PG_TRY(copy(reader, &stack_id, sizeof stack_id));
    PG_TRY(take(reader, 1, reader->offsets[fields], &record));
    for (size_t slot = 0; slot < schema->count; slot++)
        pg_vec_push(&reader->values, field_value(reader, record, schema->fields[slot]));
    return read_histogram(reader, stack_id, (uint32_t)field_value(reader, record, PG_HEAP_HISTOGRAM_SIZE));
}

/* The runtime writes stacks in the order of the records, so the table is seldom needed. */
static bool find_pending(struct raw_reader *reader, uint64_t stack_id, uint32_t *ret)
{
    const struct pending_record *pending = reader->pending.items;
    if (reader->next_pending < reader->pending.count && pending[reader->next_pending].stack_id == stack_id) {
        *ret = reader->next_pending++;
        return true;
    }
    if (!reader->pending_by_stack.count)
        for (size_t i = 0; i < reader->pending.count; i++)
            pg_table_put_index(&reader->pending_by_stack, pending[i].stack_id, 0, i);
    return pg_table_find_index(&reader->pending_by_stack, stack_id, 0, ret);
}

static struct pg_error *read_stack(struct raw_reader *reader)
{
    struct {
        uint64_t id, depth;
    } stack;
    const char *addresses;
    PG_TRY(copy(reader, &stack, sizeof stack));
    PG_TRY(take(reader, stack.depth, sizeof(uint64_t), &addresses));
    uint32_t index;
    if (!find_pending(reader, stack.id, &index))
        return NULL;
    struct pending_record *pending = &reader->pending.items[index];
    if (pending->delivered)
        return damaged(reader, "two stacks have the same id");
    pending->delivered = true;
    reader->addresses.count = 0;
    pg_vec_append(&reader->addresses, addresses, stack.depth);
    struct pg_raw_record record = {
        {reader->addresses.items, stack.depth},
        {pending->bucket_count ? reader->buckets.items + pending->first_bucket : NULL, pending->bucket_count},
        reader->values.items + (size_t)index * reader->visitor->schema->count};
    return reader->visitor->record(reader->visitor->context, &record);
}

static struct pg_error *read_part(struct raw_reader *reader, const char *name, uint64_t size,
                                  struct pg_error *(*read_item)(struct raw_reader *))
{
    uint64_t count;
    reader->part = name;
    reader->limit = reader->position + size;
    PG_TRY(copy(reader, &count, sizeof count));
    for (; count; count--)
        PG_TRY(read_item(reader));
    return leave_part(reader);
}

static struct pg_error *read_profile(struct raw_reader *reader)
{
    const struct raw_header *header = &reader->header;
    reader->segments.count = reader->pending.count = reader->values.count = reader->buckets.count = 0;
    reader->next_pending = 0;
    pg_table_deinit(&reader->pending_by_stack);
    PG_TRY(read_header(reader));
    PG_TRY(read_part(reader, "segments", header->records - header->segments, read_segment));
    PG_TRY(reader->visitor->profile(reader->visitor->context, &reader->segments));
    PG_TRY(read_part(reader, "allocation records", header->stacks - header->records, read_record));
    PG_TRY(read_part(reader, "call stacks", header->size - header->stacks, read_stack));
    PG_EACH (pending, &reader->pending)
        if (!pending->delivered)
            return damaged(reader, "an allocation record has no stack");
    return NULL;
}

struct pg_error *pg_raw_heap_read(struct pg_input *input, const struct pg_raw_visitor *visitor)
{
    PG_CLEANUP(raw_reader_deinit) struct raw_reader reader = {.input = input, .visitor = visitor};
    for (size_t field = 0; field < PG_HEAP_FIELDS; field++)
        reader.offsets[field + 1] = (uint8_t)(reader.offsets[field] + pg_heap_fields[field].size);
    do {
        PG_TRY(read_profile(&reader));
        PG_TRY(fill(&reader, 1));
    } while (reader.window.count);
    return pg_input_was_cut(input) ? cut_short(&reader) : NULL;
}
