/* The kernel's records, as linux/perf_event.h lays them out. */
#include "perf/data/decode.h"

/* Newer than some linux/perf_event.h that this must build with. */
enum { FORMAT_LOST = 1 << 4, BRANCH_HW_INDEX = 1 << 17 };

/* The flags of a struct perf_branch_entry. */
enum {
    MISPREDICTED = 1,
    PREDICTED = 2,
    SPECULATION_SHIFT = 24,
    SPECULATION_MASK = 3,
    WRONG_PATH = 1,
    NOT_TAKEN_SHIFT = 33
};
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum { WORD = 8, BRANCH_ENTRY = 3 * WORD, FILE_IDENTITY = 24 };

static size_t size_of_fields(uint64_t present)
{
    size_t size = 0;
    for (; present; present &= present - 1)
        size += WORD;
    return size;
}

/* All events of a recording keep their id in one place. Records that perf makes up have the id 0. */
static const struct pg_attr *attr_with_id_at(const struct pg_catalog *catalog, struct pg_str body, size_t offset)
{
    if (catalog->attrs.count == 1 || !(catalog->attrs.items->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return catalog->attrs.items;
    struct pg_cursor in = pg_cursor_at(body, offset);
    uint64_t id = pg_cursor_u64(&in);
    uint32_t number = id ? pg_table_get(&catalog->attr_by_id, id, 0) : 1;
    return number ? &catalog->attrs.items[number - 1] : NULL;
}

static struct pg_str take_array(struct pg_cursor *in, uint64_t count, size_t size)
{
    return pg_cursor_take(in, count > UINT16_MAX ? UINT64_MAX : count * size);
}

static void skip_counts(struct pg_cursor *in, uint64_t format)
{
    uint64_t count = format & PERF_FORMAT_GROUP ? pg_cursor_u64(in) : 1;
    pg_cursor_skip(in, size_of_fields(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
    take_array(in, count, WORD + size_of_fields(format & (PERF_FORMAT_ID | FORMAT_LOST)));
}

static void add_branches(struct pg_batch *batch, struct pg_str entries)
{
    static const char predictions[] = {PG_PREDICTION_UNKNOWN, PG_MISPREDICTED, PG_PREDICTED, PG_PREDICTED};
    const uint64_t deciding = (uint64_t)SPECULATION_MASK << SPECULATION_SHIFT | UINT64_C(1) << NOT_TAKEN_SHIFT;
    pg_batch_reserve_branches(batch, entries.size / BRANCH_ENTRY);
    struct pg_branch *branches = batch->branches.items;
    char *prediction = batch->predictions;
    size_t count = batch->branches.count;
    for (const char *at = entries.data, *end = at + entries.size; at < end; at += BRANCH_ENTRY) {
        uint64_t flags;
        __builtin_prefetch(at + PG_PREFETCH_DISTANCE);
        memcpy(&branches[count], at, sizeof *branches);
        memcpy(&flags, at + sizeof *branches, sizeof flags);
        prediction[count] = predictions[flags & (MISPREDICTED | PREDICTED)];
        flags = (flags & deciding) >> SPECULATION_SHIFT;
        if (__builtin_expect(flags <= SPECULATION_MASK && flags != WRONG_PATH, 1))
            count++;
    }
    batch->branches.count = count;
}

static void add_single_branch(struct pg_batch *batch, struct pg_str entries)
{
    struct pg_cursor in = pg_cursor_at(entries, 0);
    for (int i = 0; i < 2 && pg_cursor_left(&in); i++) {
        struct pg_branch branch = {.from = pg_cursor_u64(&in)};
        branch.to = pg_cursor_u64(&in);
        bool was_taken = !(pg_cursor_u64(&in) >> NOT_TAKEN_SHIFT & 1);
        pg_batch_add_branch(batch, branch, was_taken ? PG_PREDICTION_UNKNOWN : PG_NOT_TAKEN);
    }
}

static void add_frames(struct pg_batch *batch, struct pg_str chain)
{
    pg_vec_reserve(&batch->frames, batch->frames.count + chain.size / WORD);
    uint64_t *next = batch->frames.items + batch->frames.count;
    for (const char *at = chain.data, *end = at + chain.size; at < end; at += WORD) {
        memcpy(next, at, WORD);
        if (*next < (uint64_t)PERF_CONTEXT_MAX)
            next++;
        else if (*next == CONTEXT_USER_DEFERRED)
            break; /* what follows is a cookie */
    }
    batch->frames.count = (size_t)(next - batch->frames.items);
}

bool pg_data_sample(const struct pg_catalog *catalog, const struct pg_data_record *record, struct pg_chunk *chunk)
{
    uint64_t type = catalog->attrs.items->sample_type;
    uint64_t before_id = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    const struct pg_attr *attr =
        attr_with_id_at(catalog, record->body, type & PERF_SAMPLE_IDENTIFIER ? 0 : size_of_fields(type & before_id));
    if (!attr || !attr->chosen) {
        chunk->stats.other_event++;
        return true;
    }
    type = attr->sample_type;
    struct pg_cursor in = pg_cursor_at(record->body, type & PERF_SAMPLE_IDENTIFIER ? WORD : 0);
    uint64_t address = type & PERF_SAMPLE_IP ? pg_cursor_u64(&in) : 0;
    int32_t pid = type & PERF_SAMPLE_TID ? (int32_t)pg_cursor_u64(&in) : PG_NO_PID;
    uint64_t time = type & PERF_SAMPLE_TIME ? pg_cursor_u64(&in) : 0;
    uint64_t data = type & PERF_SAMPLE_ADDR ? pg_cursor_u64(&in) : 0;
    pg_cursor_skip(&in, size_of_fields(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)));
    uint64_t period = type & PERF_SAMPLE_PERIOD ? pg_cursor_u64(&in) : attr->period;
    if (type & PERF_SAMPLE_READ)
        skip_counts(&in, attr->read_format);
    struct pg_str chain = take_array(&in, type & PERF_SAMPLE_CALLCHAIN ? pg_cursor_u64(&in) : 0, WORD);
    if (type & PERF_SAMPLE_RAW)
        pg_cursor_skip(&in, pg_cursor_u32(&in));
    uint64_t count = 0;
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        count = pg_cursor_u64(&in);
        pg_cursor_skip(&in, attr->branch_sample_type & BRANCH_HW_INDEX ? WORD : 0);
    }
    struct pg_str entries = take_array(&in, count, BRANCH_ENTRY);
    if (in.failed)
        return false;

    size_t first_frame = chunk->batch.frames.count, first_branch = chunk->batch.branches.count;
    if (chunk->batch.only_addresses) {
        add_frames(&chunk->batch, chain);
        struct pg_sample *sample =
            pg_chunk_add_address(chunk, first_frame, pid, (struct pg_str){0}, (struct pg_branch){data, address});
        if (sample) {
            sample->time = time;
            sample->period = period;
        }
        return true;
    }
    if (chunk->batch.single_branches) {
        add_single_branch(&chunk->batch, entries);
        chunk->refusal = count > 2 ? PG_NO_SINGLE_BRANCH : chunk->refusal;
    } else {
        add_branches(&chunk->batch, entries);
    }
    if (chunk->batch.branches.count == first_branch) {
        chunk->stats.without_branches++;
        return true;
    }
    /* With --call-graph dwarf a chain has only the kernel's frames, so all samples of the program would lack one. */
    if (!(type & PERF_SAMPLE_STACK_USER))
        add_frames(&chunk->batch, chain);
    struct pg_sample *sample = pg_chunk_add_sample(chunk, first_frame, first_branch, pid, (struct pg_str){0});
    sample->time = time;
    sample->address = address;
    sample->period = period;
    return true;
}

struct pg_data_origin pg_data_origin_of(const struct pg_catalog *catalog, struct pg_str body)
{
    struct pg_data_origin origin = {.pid = PG_NO_PID, .cpu = -1};
    if (!catalog->attrs.count || !catalog->attrs.items->sample_id_all)
        return origin;
    uint64_t type = catalog->attrs.items->sample_type, after_id = PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    const struct pg_attr *attr = attr_with_id_at(
        catalog, body, body.size - WORD - (type & PERF_SAMPLE_IDENTIFIER ? 0 : size_of_fields(type & after_id)));
    type = attr ? attr->sample_type : type;
    uint64_t fields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | after_id | PERF_SAMPLE_IDENTIFIER;
    struct pg_cursor in = pg_cursor_at(body, body.size - size_of_fields(type & fields));
    origin.pid = type & PERF_SAMPLE_TID ? (int32_t)pg_cursor_u64(&in) : PG_NO_PID;
    uint64_t time = type & PERF_SAMPLE_TIME ? pg_cursor_u64(&in) : 0;
    origin.time = time == UINT64_MAX ? 0 : time;
    pg_cursor_skip(&in, size_of_fields(type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)));
    origin.cpu = type & PERF_SAMPLE_CPU ? (int32_t)pg_cursor_u32(&in) : -1;
    return origin;
}

static void read_mapping(const struct pg_data_record *record, struct pg_cursor *in, struct pg_process_event *event)
{
    event->kind = PG_PROCESS_MAP;
    event->start = pg_cursor_u64(in);
    event->size = pg_cursor_u64(in);
    event->offset = pg_cursor_u64(in);
    if (record->type == PERF_RECORD_MMAP2) {
        struct pg_cursor identity = pg_cursor_at(pg_cursor_take(in, FILE_IDENTITY), 0);
        pg_cursor_skip(in, WORD);
        if (record->misc & PG_MISC_MMAP_BUILD_ID) {
            struct pg_str id = pg_cursor_take(&identity, (uint8_t)pg_cursor_u32(&identity));
            memcpy(event->build_id, id.data, id.size);
            event->build_id_size = (uint8_t)id.size;
        }
    }
    event->path = pg_cursor_string(in);
    event->in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    event->executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA);
}

bool pg_data_event(const struct pg_catalog *catalog, const struct pg_data_record *record, pg_process_events *events)
{
    if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL)
        return true;
    struct pg_cursor in = pg_cursor_at(record->body, 0);
    struct pg_process_event event = {.pid = (int32_t)pg_cursor_u32(&in)};
    event.tid = (int32_t)pg_cursor_u32(&in);
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: read_mapping(record, &in, &event); break;
    case PERF_RECORD_COMM:
        event.kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? PG_PROCESS_EXEC : PG_PROCESS_NAME;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        event.parent = event.tid;
        event.tid = (int32_t)pg_cursor_u32(&in);
        /* perf marks the forks that it makes up for running processes, whose own mappings follow. */
        event.kind = record->type == PERF_RECORD_EXIT            ? PG_PROCESS_EXIT
                     : record->misc & PERF_RECORD_MISC_COMM_EXEC ? PG_PROCESS_NAME
                                                                 : PG_PROCESS_FORK;
        break;
    default: return true;
    }
    event.time = pg_data_origin_of(catalog, record->body).time;
    bool changes_nothing = event.kind == PG_PROCESS_NAME ||
                           (event.kind == PG_PROCESS_MAP ? !event.executable && !event.in_kernel
                                                         : event.kind != PG_PROCESS_EXEC && event.pid != event.tid);
    if (!in.failed && !changes_nothing)
        pg_vec_push(events, event);
    return !in.failed;
}
