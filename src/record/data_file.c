#include "record/data_file.h"

#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/lock.h"
#include "record/data_frame.h"

enum { RECORD_FINISHED_ROUND = 68, BUILD_ID_HAS_SIZE = 1 << 15, MAX_PATH_SIZE = 4095 };

/* An MMAP2 record, up to its path. */
struct mapping_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t start, size, offset;
    union {
        struct {
            uint32_t major, minor;
            uint64_t inode, generation;
        };
        struct pg_mapped_build_id build_id; /* with PERF_RECORD_MISC_MMAP_BUILD_ID */
    };
    uint32_t protection, flags;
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

struct pg_error *pg_data_file_init(struct pg_data_file *file, const char *path)
{
    *file = (struct pg_data_file){.lock = PTHREAD_MUTEX_INITIALIZER};
    pg_vec_extend(&file->pending, pg_data_frame_header_size());
    return pg_draft_open(&file->draft, path);
}

void pg_data_file_deinit(struct pg_data_file *file)
{
    pg_draft_close(&file->draft);
    free(file->writing.items);
    free(file->pending.items);
    pg_build_id_cache_deinit(&file->build_ids);
    free(file->id_of_path.items);
    pg_names_deinit(&file->mapped_paths);
}

/* Without the lock, since a thread of the program waits while its sample is added. */
static void write_pending(struct pg_data_file *file)
{
    pthread_mutex_lock(&file->lock);
    pg_buffer records = file->pending;
    file->pending = file->writing;
    pthread_mutex_unlock(&file->lock);
    if (!file->failure)
        file->failure = pg_draft_write_at(&file->draft, file->draft.size, pg_buffer_str(&records));
    file->writing = records;
    file->writing.count = 0;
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

static void put_padded(pg_buffer *out, struct pg_str text)
{
    text.size = PG_MIN(text.size, MAX_PATH_SIZE);
    pg_buffer_put(out, text);
    pg_vec_extend(out, out->count + 8 - text.size % 8);
}

static void put_ids(pg_buffer *out, struct pg_record_source source)
{
    pg_buffer_u64(out, pg_pack((uint32_t)source.tid, (uint32_t)source.pid));
}

static void put_source(pg_buffer *out, struct pg_record_source source)
{
    put_ids(out, source);
    pg_buffer_u64(out, source.time);
}

static void note_path(struct pg_data_file *file, struct pg_str path, struct pg_mapped_build_id id)
{
    bool is_new = !pg_names_find(&file->mapped_paths, path);
    uint32_t number = pg_names_intern(&file->mapped_paths, path);
    pg_vec_extend(&file->id_of_path, number + (size_t)1);
    struct pg_mapped_build_id *known = &file->id_of_path.items[number];
    if (is_new)
        *known = id;
    else if (known->size != id.size || memcmp(known->bytes, id.bytes, id.size) != 0)
        known->size = 0;
}

/* The kernel leaves the id out if it is older than Linux 5.12, or if the page with the id is not in memory. */
static void complete_mapping(struct pg_data_file *file, char *bytes, size_t size)
{
    struct mapping_record record;
    struct pg_str path = pg_str_at((struct pg_str){bytes, size}, sizeof record);
    if (!pg_str_starts(path, "/"))
        return;
    memcpy(&record, bytes, sizeof record);
    if (!(record.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
        struct pg_file_in_process mapped = {record.pid, record.start, record.start + record.size, record.inode,
                                            .path = path.data};
        memcpy(&mapped.time, bytes + size - sizeof mapped.time, sizeof mapped.time);
        record.build_id = pg_build_id_cache_find(&file->build_ids, &mapped);
        record.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
        if (record.build_id.size)
            memcpy(bytes, &record, sizeof record);
    }
    record.build_id.size = PG_MIN(record.build_id.size, sizeof record.build_id.bytes);
    note_path(file, path, record.build_id);
}

/* The header's table of build ids is for readers that do not look in the mappings. It has one id for each path, so it
 * leaves out a path at which several builds ran. */
static void put_build_id_table(const struct pg_data_file *file, pg_buffer *out)
{
    for (uint32_t number = 1; number < file->id_of_path.count; number++) {
        const struct pg_mapped_build_id *id = &file->id_of_path.items[number];
        if (!id->size)
            continue;
        struct {
            int32_t machine;
            uint8_t bytes[sizeof id->bytes], size, reserved[3];
        } entry = {.machine = -1, .size = id->size};
        memcpy(entry.bytes, id->bytes, id->size);
        size_t start = begin_record(out, 0, PERF_RECORD_MISC_USER | BUILD_ID_HAS_SIZE);
        pg_vec_append(out, &entry, sizeof entry);
        put_padded(out, pg_names_text(&file->mapped_paths, number));
        end_record(out, start);
    }
}

/* For the last of the pending records, which begins at `start`. */
static void note_record(struct pg_data_file *file, size_t start)
{
    struct pg_str record = pg_str_from(pg_buffer_str(&file->pending), start);
    struct pg_cursor in = pg_cursor_at(record, 0);
    uint32_t type = pg_cursor_u32(&in);
    pg_cursor_skip(&in, 4);
    uint64_t first = pg_cursor_u64(&in), second = pg_cursor_u64(&in);
    file->samples += type == PERF_RECORD_SAMPLE;
    file->lost += type == PERF_RECORD_LOST ? second : type == PERF_RECORD_LOST_SAMPLES ? first : 0;
    if (type == PERF_RECORD_MMAP2)
        complete_mapping(file, file->pending.items + start, record.size);
    if (file->observe)
        file->observe(file->observer, record);
}

void pg_data_file_add(struct pg_data_file *file, struct pg_str record)
{
    PG_HOLD_LOCK(&file->lock);
    pg_buffer_put(&file->pending, record);
    note_record(file, file->pending.count - record.size);
}

void pg_data_file_end_round(struct pg_data_file *file)
{
    {
        PG_HOLD_LOCK(&file->lock);
        if (file->pending.count)
            end_record(&file->pending, begin_record(&file->pending, RECORD_FINISHED_ROUND, 0));
    }
    write_pending(file);
}

void pg_data_file_add_exec(struct pg_data_file *file, struct pg_record_source source, const char *name)
{
    PG_HOLD_LOCK(&file->lock);
    pg_buffer *out = &file->pending;
    size_t start = begin_record(out, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
    source.tid = source.pid;
    put_ids(out, source);
    put_padded(out, pg_str_of(name));
    put_source(out, source);
    end_record(out, start);
}

/* If `id` is unknown, the build id is looked for by the mapping's inode. */
static void put_mapping(struct pg_data_file *file, struct pg_record_source source, const struct pg_code_mapping *map,
                        struct pg_mapped_build_id id)
{
    struct mapping_record record = {.header = {PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, 0},
                                    .pid = (uint32_t)source.pid,
                                    .tid = (uint32_t)source.tid,
                                    .start = map->start,
                                    .size = map->end - map->start,
                                    .offset = map->offset,
                                    .major = (uint32_t)map->major,
                                    .minor = (uint32_t)map->minor,
                                    .inode = map->inode,
                                    .protection = map->protection,
                                    .flags = map->flags};
    if (id.size) {
        record.header.misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
        record.build_id = id;
    }
    pg_buffer *out = &file->pending;
    size_t start = out->count;
    pg_vec_append(out, &record, sizeof record);
    put_padded(out, map->path);
    put_source(out, source);
    end_record(out, start);
    note_record(file, start);
}

/* If a program moved its text to huge pages before we looked, this adds the mapping that the kernel would have reported
 * earlier. It tells a reader which file the copy may be of. */
static void put_replaced_text(struct pg_data_file *file, struct pg_record_source source,
                              const struct pg_code_mapping *copy)
{
    PG_AUTO_FREE char *path = pg_format("%.*s", PG_STR_ARGS(copy->file_below));
    struct pg_elf *elf = pg_file_in_process_open(&(struct pg_file_in_process){
        (uint32_t)source.pid, copy->file_below_start, copy->file_below_end, copy->file_below_inode, source.time, path});
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    for (size_t i = 0; elf && i < elf->segments.count; i++) {
        const struct pg_segment *segment = &elf->segments.items[i];
        uint64_t address = copy->file_below_start + segment->address - (elf->segments.items[0].address & -page);
        struct pg_code_mapping text = {.start = PG_MAX(address & -page, copy->start),
                                       .end = PG_MIN((address + segment->size + page - 1) & -page, copy->end),
                                       .protection = PROT_READ | PROT_EXEC,
                                       .flags = MAP_PRIVATE,
                                       .path = copy->file_below};
        text.offset = segment->offset + text.start - address;
        if (segment->executable && text.start < text.end)
            put_mapping(file, source, &text, pg_mapped_build_id_of(elf));
    }
    pg_elf_close(elf);
}

void pg_data_file_add_mapping(struct pg_data_file *file, struct pg_record_source source,
                              const struct pg_code_mapping *map)
{
    PG_HOLD_LOCK(&file->lock);
    if (map->file_below.size)
        put_replaced_text(file, source, map);
    put_mapping(file, source, map, (struct pg_mapped_build_id){0});
}

void pg_data_file_add_process(struct pg_data_file *file, pid_t pid)
{
    PG_AUTO_FREE pg_buffer scratch = {0};
    struct pg_record_source source = {pid, pid, 0};
    struct pg_thread_status status = {0};
    pg_thread_status_read(pid, pid, &status);
    pg_data_file_add_exec(file, source, status.name);

    /* A first thread that has ended shows no mappings, although the others run on. */
    PG_AUTO_FREE pg_u32s threads = {0};
    pg_proc_list(pid, &threads);
    scratch.count = 0;
    for (size_t i = 0; i < threads.count && !scratch.count; i++)
        pg_proc_read(&scratch, "/proc/%u/maps", threads.items[i]);
    struct pg_str maps = pg_buffer_str(&scratch);
    for (struct pg_code_mapping mapping; pg_code_mapping_next(&maps, &mapping);)
        pg_data_file_add_mapping(file, source, &mapping);
}

void pg_data_file_add_burst(struct pg_data_file *file, struct pg_record_source source, const struct pg_burst *burst)
{
    PG_HOLD_LOCK(&file->lock);
    pg_buffer *out = &file->pending;
    size_t start = begin_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP);
    pg_buffer_u64(out, burst->branches[burst->branch_count - 1].to);
    put_source(out, source);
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
    note_record(file, start);
}

struct pg_error *pg_data_file_finish(struct pg_data_file *file, const struct perf_event_attr *attr)
{
    write_pending(file);
    PG_AUTO_FREE pg_buffer table = {0};
    put_build_id_table(file, &table);
    return pg_data_frame_finish(&file->draft, attr, pg_buffer_str(&table), file->failure, &file->samples);
}
