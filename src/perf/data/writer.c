#include "perf/data/writer.h"

#include <sys/mman.h>
#include <time.h>

enum {
    MAX_PATH_SIZE = 4095,
    ROOM_FOR_A_NAME = 8192, /* the directory may have to grow by a block */
};

/* All that precedes the records. */
struct file_start {
    struct pg_data_file_header header;
    struct perf_event_attr attr;
    struct pg_data_section ids;
};

struct perf_event_attr pg_data_file_layout(bool stacks)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                   PERF_SAMPLE_BRANCH_STACK | (stacks ? PERF_SAMPLE_CALLCHAIN : 0),
                                    .branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER,
                                    .freq = 1,
                                    .inherit = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .mmap = 1,
                                    .mmap2 = 1,
                                    .comm = 1,
                                    .comm_exec = 1,
                                    .task = 1,
                                    .sample_id_all = 1,
                                    .use_clockid = 1,
                                    .clockid = CLOCK_MONOTONIC};
}

static size_t begin_record(pg_buffer *out, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {type, misc, 0};
    pg_vec_append(out, &header, sizeof header);
    return out->count - sizeof header;
}

static void end_record(pg_buffer *out, size_t start)
{
    uint16_t size = (uint16_t)(out->count - start);
    memcpy(out->items + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void put_padded(pg_buffer *out, struct pg_str string)
{
    string.size = PG_MIN(string.size, MAX_PATH_SIZE);
    pg_buffer_put(out, string);
    pg_vec_extend(out, out->count + 8 - string.size % 8);
}

static void put_ids(pg_buffer *out, struct pg_record_source source)
{
    pg_buffer_u64(out, (uint64_t)source.tid << 32 | (uint32_t)source.pid);
}

static void put_source(pg_buffer *out, struct pg_record_source source)
{
    put_ids(out, source);
    pg_buffer_u64(out, source.time);
}

void pg_data_put_header(pg_buffer *out)
{
    pg_vec_extend(out, sizeof(struct file_start));
}

void pg_data_put_exec(pg_buffer *out, struct pg_record_source source, const char *name)
{
    size_t start = begin_record(out, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
    source.tid = source.pid;
    put_ids(out, source);
    put_padded(out, pg_str_of(name));
    put_source(out, source);
    end_record(out, start);
}

void pg_data_put_mapping(pg_buffer *out, struct pg_record_source source, struct pg_data_mapping mapping,
                         struct pg_str path)
{
    size_t start = begin_record(out, PERF_RECORD_MMAP2, mapping.header.misc);
    put_ids(out, source);
    size_t done = offsetof(struct pg_data_mapping, start);
    pg_vec_append(out, (const char *)&mapping + done, sizeof mapping - done);
    put_padded(out, path);
    put_source(out, source);
    end_record(out, start);
}

void pg_data_put_burst(pg_buffer *out, struct pg_record_source source, const struct pg_burst *burst)
{
    size_t start = begin_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP);
    pg_buffer_u64(out, burst->branches[burst->branch_count - 1].to);
    put_source(out, source);
    pg_buffer_u64(out, burst->period);
    if (burst->frame_count) {
        pg_buffer_u64(out, burst->frame_count + 1);
        pg_buffer_u64(out, PERF_CONTEXT_USER);
        pg_vec_append(out, burst->frames, burst->frame_count * sizeof *burst->frames);
    }
    pg_buffer_u64(out, burst->branch_count);
    for (size_t i = burst->branch_count; i--;) {
        const uint64_t entry[] = {burst->branches[i].from, burst->branches[i].to, 0};
        pg_vec_append(out, entry, sizeof entry);
    }
    end_record(out, start);
}

void pg_data_put_round_end(pg_buffer *out)
{
    end_record(out, begin_record(out, PG_RECORD_FINISHED_ROUND, 0));
}

void pg_data_put_build_id(pg_buffer *out, const struct pg_mapped_build_id *id, struct pg_str path)
{
    struct pg_data_build_id entry = {.machine = -1, .size = id->size};
    memcpy(entry.bytes, id->bytes, id->size);
    size_t start = begin_record(out, 0, PERF_RECORD_MISC_USER | PG_MISC_BUILD_ID_SIZE);
    pg_vec_append(out, &entry, sizeof entry);
    put_padded(out, path);
    end_record(out, start);
}

/* For records that end at `end`. Returns 0 or an errno value, and sets *size to that of the whole file. */
static int write_header_and_features(struct pg_draft *draft, const struct perf_event_attr *attr,
                                     struct pg_str build_ids, uint64_t end, uint64_t *size)
{
    bool has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
    struct file_start start = {
        .header = {.size = sizeof start.header,
                   .attr_size = sizeof start - sizeof start.header,
                   .attrs = {sizeof start.header, sizeof start - sizeof start.header},
                   .data = {sizeof start, end - sizeof start},
                   .features = {1U << PG_FEATURE_BUILD_ID | (unsigned)has_branches << PG_FEATURE_BRANCH_STACK}},
        .attr = *attr};
    memcpy(start.header.magic, PG_DATA_MAGIC, sizeof start.header.magic);
    size_t table_size = (1U + has_branches) * sizeof(struct pg_data_section);
    *size = end + table_size + build_ids.size;
    const struct pg_data_section table[] = {{end + table_size, build_ids.size}, {*size, 0}};
    PG_AUTO_FREE pg_buffer features = {0};
    pg_vec_append(&features, table, table_size);
    pg_buffer_put(&features, build_ids);
    int failure = pg_draft_write_at(draft, end, pg_buffer_str(&features));
    return failure ? failure : pg_draft_write_at(draft, 0, (struct pg_str){(const char *)&start, sizeof start});
}

/* Returns where the last record ends that lies wholly before `limit`, and counts the samples up to there. */
static uint64_t keep_whole_records(const struct pg_draft *draft, uint64_t limit, uint64_t *samples)
{
    uint64_t end = sizeof(struct file_start);
    const char *bytes = mmap(NULL, PG_MAX(limit, end), PROT_READ, MAP_SHARED, draft->fd, 0);
    *samples = 0;
    if (bytes == MAP_FAILED)
        return end;
    for (struct pg_data_record record;
         pg_data_record_peek((struct pg_str){bytes + end, PG_MAX(limit, end) - end}, &record);
         end += record.stored_size)
        *samples += record.type == PERF_RECORD_SAMPLE;
    munmap((void *)bytes, PG_MAX(limit, end));
    return end;
}

struct pg_error *pg_data_publish(struct pg_draft *draft, const struct perf_event_attr *attr, struct pg_str build_ids,
                                 int failure, uint64_t *samples)
{
    uint64_t written = draft->size, size;
    if (!failure && !(failure = write_header_and_features(draft, attr, build_ids, written, &size)))
        return pg_draft_publish(draft, size);

    /* Writing over our own records needs no new space, whatever else fills the disk meanwhile. */
    uint64_t room = 2 * sizeof(struct pg_data_section) + build_ids.size + ROOM_FOR_A_NAME;
    uint64_t end = keep_whole_records(draft, written > room ? written - room : 0, samples);
    if (!*samples || write_header_and_features(draft, attr, build_ids, end, &size) != 0)
        return pg_error_system(failure, "write", draft->path);
    PG_TRY(pg_draft_publish(draft, size));
    return pg_error_new(PG_ERROR_SYSTEM,
                        "%s: cannot write more: %s\nthe recording ended there, and the file is complete with its first "
                        "%" PRIu64 " samples",
                        draft->path, strerror(failure), *samples);
}
