#include "record/data_file.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/lock.h"

struct pg_error *pg_data_file_init(struct pg_data_file *file, const char *path)
{
    *file = (struct pg_data_file){.lock = PTHREAD_MUTEX_INITIALIZER};
    pg_data_put_header(&file->pending);
    return pg_draft_open(&file->draft, path);
}

void pg_data_file_init_stream(struct pg_data_file *file, pg_record_taker *take, void *context)
{
    *file = (struct pg_data_file){take, context, .lock = PTHREAD_MUTEX_INITIALIZER};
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

/* Writes without holding the lock, since a thread of the program waits while its sample is added. */
static void write_pending(struct pg_data_file *file)
{
    pthread_mutex_lock(&file->lock);
    pg_buffer records = file->pending;
    file->pending = file->writing;
    pthread_mutex_unlock(&file->lock);
    file->writing = records;
    file->writing.count = 0;
    if (file->take)
        file->take(file->context, pg_buffer_str(&records));
    else if (!file->failure)
        file->failure = pg_draft_write_at(&file->draft, file->draft.size, pg_buffer_str(&records));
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
    struct pg_data_mapping record;
    struct pg_str path = pg_str_at((struct pg_str){bytes, size}, sizeof record);
    if (!pg_str_starts(path, "/"))
        return;
    memcpy(&record, bytes, sizeof record);
    if (!(record.header.misc & PG_MISC_MMAP_BUILD_ID)) {
        struct pg_file_in_process mapped = {record.pid, record.start, record.start + record.size, record.inode,
                                            .path = path.data};
        memcpy(&mapped.time, bytes + size - sizeof mapped.time, sizeof mapped.time);
        record.build_id = pg_build_id_cache_find(&file->build_ids, &mapped);
        record.header.misc |= PG_MISC_MMAP_BUILD_ID;
        if (record.build_id.size)
            memcpy(bytes, &record, sizeof record);
    }
    record.build_id.size = PG_MIN(record.build_id.size, sizeof record.build_id.bytes);
    if (!file->take)
        note_path(file, path, record.build_id);
}

/* The header's table of build ids is for readers that do not look in the mappings. It has one id for each path, so it
 * leaves out a path at which several builds ran. */
static void put_build_id_table(const struct pg_data_file *file, pg_buffer *out)
{
    for (uint32_t number = 1; number < file->id_of_path.count; number++)
        if (file->id_of_path.items[number].size)
            pg_data_put_build_id(out, &file->id_of_path.items[number], pg_names_text(&file->mapped_paths, number));
}

/* For the last of the pending records, which begins at `start`. */
static void note_record(struct pg_data_file *file, size_t start)
{
    struct pg_data_record record;
    if (!pg_data_record_peek(pg_str_from(pg_buffer_str(&file->pending), start), &record))
        return;
    file->samples += record.type == PERF_RECORD_SAMPLE;
    file->lost += pg_data_record_losses(&record);
    if (record.type == PERF_RECORD_MMAP2)
        complete_mapping(file, file->pending.items + start, record.stored_size);
    if (file->convergence)
        pg_convergence_observe(file->convergence, &record);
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
            pg_data_put_round_end(&file->pending);
    }
    write_pending(file);
}

void pg_data_file_add_exec(struct pg_data_file *file, struct pg_record_source source, const char *name)
{
    PG_HOLD_LOCK(&file->lock);
    pg_data_put_exec(&file->pending, source, name);
}

/* If `id` is unknown, the build id is looked for by the mapping's inode. */
static void put_mapping(struct pg_data_file *file, struct pg_record_source source, const struct pg_code_mapping *map,
                        struct pg_mapped_build_id id)
{
    struct pg_data_mapping record = {.header.misc = PERF_RECORD_MISC_USER,
                                     .start = map->start,
                                     .size = map->end - map->start,
                                     .offset = map->offset,
                                     .major = (uint32_t)map->major,
                                     .minor = (uint32_t)map->minor,
                                     .inode = map->inode,
                                     .protection = map->protection,
                                     .flags = map->flags};
    if (id.size) {
        record.header.misc |= PG_MISC_MMAP_BUILD_ID;
        record.build_id = id;
    }
    size_t start = file->pending.count;
    pg_data_put_mapping(&file->pending, source, record, map->path);
    note_record(file, start);
}

/* If a program moved its text to huge pages before we looked, this adds the mapping that the kernel would have reported
 * earlier. It tells a reader which file the copy may be of. */
static void put_replaced_text(struct pg_data_file *file, struct pg_record_source source,
                              const struct pg_code_mapping *copy)
{
    PG_AUTO_FREE char *path = pg_format("%.*s", PG_STR_ARGS(copy->file_below));
    PG_CLEANUP(pg_elf_close_variable) struct pg_elf *elf = pg_file_in_process_open(&(struct pg_file_in_process){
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
}

void pg_data_file_add_mapping(struct pg_data_file *file, struct pg_record_source source,
                              const struct pg_code_mapping *map)
{
    PG_HOLD_LOCK(&file->lock);
    if (map->file_below.size && !file->take)
        put_replaced_text(file, source, map);
    put_mapping(file, source, map, (struct pg_mapped_build_id){0});

    /* A stream's taker has no binary to compare the copy with, so for it the file's text covers the copy. */
    if (map->file_below.size && file->take)
        put_replaced_text(file, source, map);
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

void pg_data_file_add_bursts(struct pg_data_file *file, struct pg_record_source source, const struct pg_burst *bursts,
                             size_t count)
{
    PG_HOLD_LOCK(&file->lock);
    for (size_t i = 0; i < count; i++) {
        size_t start = file->pending.count;
        pg_data_put_burst(&file->pending, source, &bursts[i]);
        note_record(file, start);
    }
}

struct pg_error *pg_data_file_finish(struct pg_data_file *file, const struct perf_event_attr *attr)
{
    write_pending(file);
    PG_AUTO_FREE pg_buffer table = {0};
    put_build_id_table(file, &table);
    return pg_data_publish(&file->draft, attr, pg_buffer_str(&table), file->failure, &file->samples);
}
