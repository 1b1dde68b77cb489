#include "record/data_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/output.h"
#include "binary/elf/elf_file.h"

enum { FLUSH_SIZE = 1 << 18, RECORD_FINISHED_ROUND = 68, BUILD_ID_SIZE = 20, BUILD_ID_HAS_SIZE = 1 << 15 };
enum { FEATURE_BUILD_ID = 2, FEATURE_BRANCH_STACK = 15, MAPPING_PATH_OFFSET = 72, MAX_PATH_SIZE = 4095 };

struct section {
    uint64_t offset, size;
};

struct head {
    char magic[8];
    uint64_t size, attr_size;
    struct section attrs, data, event_types;
    uint64_t features[4];
    struct perf_event_attr attr;
    struct section ids;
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

/* Beside the output if that is a file, which shows early that it can be written. */
static int open_spool(const char *path)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && S_ISDIR(old.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    int folder_size = (int)(strlen(path) - pg_str_base_name(pg_str_of(path)).size);
    PG_AUTO_FREE char *name = exists && !S_ISREG(old.st_mode) ? pg_format("%s/profgen-XXXXXX", P_tmpdir)
                                                              : pg_format("%.*s.profgen-XXXXXX", folder_size, path);
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd >= 0)
        unlink(name);
    return fd;
}

struct pg_error *pg_data_file_init(struct pg_data_file *file, const char *path)
{
    *file = (struct pg_data_file){.path = path, .spool = open_spool(path)};
    if (file->spool < 0)
        return pg_error_system(errno, "write", path);
    pg_vec_extend(&file->pending, sizeof(struct head));
    return NULL;
}

void pg_data_file_deinit(struct pg_data_file *file)
{
    if (file->path && file->spool >= 0)
        close(file->spool);
    free(file->pending.items);
    free(file->build_ids.items);
    pg_names_deinit(&file->mapped_paths);
}

static void write_at(struct pg_data_file *file, uint64_t offset, struct pg_str bytes)
{
    for (size_t done = 0; done < bytes.size && !file->failure;) {
        ssize_t written = pwrite(file->spool, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        file->failure = written < 0 ? errno : 0;
        done += (size_t)written;
    }
}

static void flush(struct pg_data_file *file)
{
    write_at(file, file->size, pg_buffer_str(&file->pending));
    file->size += file->pending.count;
    file->pending.count = 0;
}

static size_t begin_record(pg_buffer *out, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {type, misc, 0};
    pg_vec_append(out, &header, sizeof header);
    return out->count - sizeof header;
}

static struct pg_str end_record(pg_buffer *out, size_t start)
{
    uint16_t size = (uint16_t)(out->count - start);
    memcpy(out->items + start + offsetof(struct perf_event_header, size), &size, sizeof size);
    return (struct pg_str){out->items + start, size};
}

static void put_padded(pg_buffer *out, struct pg_str text)
{
    text.size = PG_MIN(text.size, MAX_PATH_SIZE);
    pg_buffer_put(out, text);
    pg_vec_extend(out, out->count + 8 - text.size % 8);
}

static void put_ids(pg_buffer *out, struct pg_record_source origin)
{
    pg_buffer_u64(out, pg_pack((uint32_t)origin.tid, (uint32_t)origin.pid));
}

static void put_origin(pg_buffer *out, struct pg_record_source origin)
{
    put_ids(out, origin);
    pg_buffer_u64(out, origin.time);
}

/* Through the process, where that is possible: it may have another root, or its executable may be deleted. */
static struct pg_elf *open_mapped(uint32_t pid, const char *path)
{
    char target[MAX_PATH_SIZE + 1] = {0};
    PG_AUTO_FREE char *executable = pg_format("/proc/%u/exe", pid);
    PG_AUTO_FREE char *rooted = pg_format("/proc/%u/root%s", pid, path);
    bool is_executable = readlink(executable, target, MAX_PATH_SIZE) > 0 && strcmp(target, path) == 0;
    const char *const candidates[] = {is_executable ? executable : rooted, path};
    struct pg_elf *elf = NULL;
    struct stat status;
    for (size_t i = 0; i < PG_LENGTH(candidates) && !elf; i++)
        if (stat(candidates[i], &status) == 0 && S_ISREG(status.st_mode))
            elf = pg_elf_try_open(candidates[i]);
    return elf;
}

static void note_build_id(struct pg_data_file *file, uint32_t pid, struct pg_str path)
{
    if (!pg_str_starts(path, "/") || pg_names_find(&file->mapped_paths, path))
        return;
    path = pg_names_text(&file->mapped_paths, pg_names_intern(&file->mapped_paths, path));
    struct pg_elf *elf = open_mapped(pid, path.data);
    if (elf && elf->build_id.size) {
        struct {
            int32_t machine;
            uint8_t bytes[BUILD_ID_SIZE], size, reserved[3];
        } id = {.machine = -1, .size = (uint8_t)PG_MIN(elf->build_id.size, BUILD_ID_SIZE)};
        memcpy(id.bytes, elf->build_id.data, id.size);
        size_t start = begin_record(&file->build_ids, 0, PERF_RECORD_MISC_USER | BUILD_ID_HAS_SIZE);
        pg_vec_append(&file->build_ids, &id, sizeof id);
        put_padded(&file->build_ids, path);
        end_record(&file->build_ids, start);
    }
    pg_elf_close(elf);
}

/* The record is the last of the pending ones. */
static void note_record(struct pg_data_file *file, struct pg_str record)
{
    struct pg_cursor in = pg_cursor_at(record, 0);
    uint32_t type = pg_cursor_u32(&in);
    pg_cursor_skip(&in, 4);
    uint64_t first = pg_cursor_u64(&in), second = pg_cursor_u64(&in);
    file->samples += type == PERF_RECORD_SAMPLE;
    file->lost += type == PERF_RECORD_LOST ? second : type == PERF_RECORD_LOST_SAMPLES ? first : 0;
    if (type == PERF_RECORD_SAMPLE && file->observe)
        file->observe(file->observer, record);
    if (type == PERF_RECORD_MMAP2)
        note_build_id(file, (uint32_t)first, pg_str_at(record, MAPPING_PATH_OFFSET));
    if (file->pending.count >= FLUSH_SIZE)
        flush(file);
}

void pg_data_file_add(struct pg_data_file *file, struct pg_str record)
{
    pg_buffer_put(&file->pending, record);
    note_record(file, record);
}

void pg_data_file_end_round(struct pg_data_file *file)
{
    end_record(&file->pending, begin_record(&file->pending, RECORD_FINISHED_ROUND, 0));
}

void pg_data_file_add_exec(struct pg_data_file *file, struct pg_record_source origin, const char *name)
{
    pg_buffer *out = &file->pending;
    size_t start = begin_record(out, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
    origin.tid = origin.pid;
    put_ids(out, origin);
    put_padded(out, pg_str_of(name));
    put_origin(out, origin);
    end_record(out, start);
}

static void put_mapping(struct pg_data_file *file, struct pg_record_source origin, const struct pg_code_mapping *map)
{
    pg_buffer *out = &file->pending;
    size_t start = begin_record(out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
    put_ids(out, origin);
    const uint64_t fields[] = {map->start,
                               map->end - map->start,
                               map->offset,
                               pg_pack((uint32_t)map->minor, (uint32_t)map->major),
                               map->inode,
                               0,
                               pg_pack(map->flags, map->protection)};
    pg_vec_append(out, fields, sizeof fields);
    put_padded(out, map->path);
    put_origin(out, origin);
    note_record(file, end_record(out, start));
}

/* If a program moved its text to huge pages before we looked, this adds the mapping that the kernel would have reported
 * earlier. It tells a reader which file the copy may be of. */
static void put_replaced_text(struct pg_data_file *file, struct pg_record_source origin,
                              const struct pg_code_mapping *copy)
{
    PG_AUTO_FREE char *path = pg_format("%.*s", PG_STR_ARGS(copy->file_below));
    struct pg_elf *elf = open_mapped((uint32_t)origin.pid, path);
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
            put_mapping(file, origin, &text);
    }
    pg_elf_close(elf);
}

void pg_data_file_add_mapping(struct pg_data_file *file, struct pg_record_source origin,
                              const struct pg_code_mapping *map)
{
    if (map->file_below.size)
        put_replaced_text(file, origin, map);
    put_mapping(file, origin, map);
}

void pg_data_file_add_burst(struct pg_data_file *file, struct pg_record_source origin, const struct pg_burst *burst)
{
    pg_buffer *out = &file->pending;
    size_t start = begin_record(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_EXACT_IP);
    pg_buffer_u64(out, burst->branches[burst->branch_count - 1].to);
    put_origin(out, origin);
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
    note_record(file, end_record(out, start));
}

struct pg_error *pg_data_file_finish(struct pg_data_file *file, const struct perf_event_attr *attr)
{
    flush(file);
    bool has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
    struct head head = {.size = offsetof(struct head, attr),
                        .attr_size = sizeof head - offsetof(struct head, attr),
                        .attrs = {offsetof(struct head, attr), sizeof head - offsetof(struct head, attr)},
                        .data = {sizeof head, file->size - sizeof head},
                        .features = {1U << FEATURE_BUILD_ID | (unsigned)has_branches << FEATURE_BRANCH_STACK},
                        .attr = *attr};
    memcpy(head.magic, "PERFILE2", sizeof head.magic);
    size_t table_size = (1U + has_branches) * sizeof(struct section);
    const struct section features[] = {{file->size + table_size, file->build_ids.count},
                                       {file->size + table_size + file->build_ids.count, 0}};
    pg_vec_append(&file->pending, features, table_size);
    pg_buffer_put(&file->pending, pg_buffer_str(&file->build_ids));
    flush(file);
    write_at(file, 0, (struct pg_str){(const char *)&head, sizeof head});
    if (file->failure)
        return pg_error_system(file->failure, "write", file->path);
    void *bytes = mmap(NULL, file->size, PROT_READ, MAP_SHARED, file->spool, 0);
    if (bytes == MAP_FAILED)
        return pg_error_system(errno, "write", file->path);
    struct pg_error *error = pg_output_write(file->path, (struct pg_str){bytes, file->size});
    munmap(bytes, file->size);
    return error;
}
