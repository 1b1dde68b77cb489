#include "watch/feed.h"

#include "base/sort.h"
#include "os/clock.h"
#include "perf/data/decode.h"
#include "record/build_ids.h"

/* The bytes of a sample before its time: the address, and the ids of the process and the thread. */
enum { SAMPLE_TIME_OFFSET = 16 };

void pg_feed_begin(struct pg_feed *feed, const struct perf_event_attr *attr)
{
    feed->waiting.count = 0;
    pg_live_spaces_deinit(&feed->spaces);
    pg_catalog_deinit(&feed->catalog);
    feed->catalog = (struct pg_catalog){0};
    pg_catalog_add_attr(&feed->catalog, (struct pg_str){(const char *)attr, sizeof *attr}, pg_str_of(""));
    feed->catalog.attrs.items->chosen = true;
}

void pg_feed_take(void *feed, struct pg_str records)
{
    pg_buffer_put(&((struct pg_feed *)feed)->waiting, records);
}

struct mapping_in_process {
    int32_t pid;
    const struct pg_live_mapping *mapping;
};

static char *locate(void *context, const struct pg_mapping *unused)
{
    (void)unused;
    const struct mapping_in_process *where = context;
    const struct pg_live_mapping *mapping = where->mapping;
    struct pg_file_in_process file = {(uint32_t)where->pid, mapping->start, mapping->end,
                                      mapping->inode,       mapping->time,  mapping->path};
    return pg_file_in_process_path(&file, &mapping->build_id);
}

/* The workers of a server all map the same files, each of which is opened once in an interval. */
static uint32_t find_build(struct pg_feed *feed, int32_t pid, const struct pg_live_mapping *live)
{
    struct pg_mapping mapping = {.path = pg_str_of(live->path),
                                 .build_id = {(const char *)live->build_id.bytes, live->build_id.size}};
    PG_AUTO_FREE pg_buffer key = {0};
    pg_vec_append(&key, &live->build_id, sizeof live->build_id);
    pg_buffer_u64(&key, live->inode);
    pg_buffer_u64(&key, live->inode ? live->time : 0); /* a new build may have been written into the same inode */
    pg_buffer_put(&key, mapping.path);
    uint32_t file = pg_str_set_find(&feed->files, pg_buffer_str(&key));
    if (file)
        return feed->builds.items[file];
    mapping.deleted = pg_str_eat_suffix(&mapping.path, " (deleted)");
    feed->interval.locate = locate;
    feed->interval.context = &(struct mapping_in_process){pid, live};
    uint32_t build = pg_interval_build(&feed->interval, &mapping);
    feed->interval.locate = NULL;
    feed->interval.context = NULL;
    file = pg_str_set_intern(&feed->files, pg_buffer_str(&key));
    pg_vec_extend(&feed->builds, file + (size_t)1);
    return feed->builds.items[file] = build;
}

/* `latest` is the mapping of the address before, in which most addresses lie too. */
static uint64_t translate(struct pg_feed *feed, const struct pg_live_space *space, struct pg_live_mapping **latest,
                          uint64_t address)
{
    struct pg_live_mapping *mapping = *latest;
    if (!mapping || address < mapping->start || address >= mapping->end)
        mapping = *latest = pg_live_mapping_at(space, address);
    if (!mapping)
        return !address || address >= PG_KERNEL_SPACE ? address : pg_interval_address(PG_NO_BINARY, 0);
    if (mapping->interval != feed->past_intervals + 1) {
        mapping->build = find_build(feed, space->pid, mapping);
        mapping->interval = feed->past_intervals + 1;
    }
    return pg_interval_address(mapping->build, address - mapping->start + mapping->offset);
}

static void count_sample(struct pg_feed *feed, const struct pg_data_record *record, const struct pg_feed_batch *options)
{
    struct pg_batch *batch = &feed->decoded.batch;
    batch->samples.count = batch->branches.count = batch->frames.count = feed->decoded.details.count = 0;
    if (!pg_data_sample(&feed->catalog, record, &feed->decoded) || !batch->samples.count)
        return;
    int32_t pid = feed->decoded.details.items->pid;
    if (options->excludes(options->context, pid))
        return;
    const struct pg_live_space *space = pg_live_space_of(&feed->spaces, pid);
    struct pg_live_mapping *latest = NULL;
    PG_EACH (branch, &batch->branches) {
        branch->from = translate(feed, space, &latest, branch->from);
        branch->to = translate(feed, space, &latest, branch->to);
    }
    const struct pg_sample *sample = batch->samples.items;
    pg_interval_add(&feed->interval, batch->branches.items, batch->predictions, batch->branches.count,
                    (uint64_t)((double)sample->period * options->weight), sample->time);
}

static void apply_mapping(struct pg_feed *feed, const struct pg_data_record *record,
                          const struct pg_process_event *event)
{
    PG_AUTO_FREE char *path = pg_format("%.*s", PG_STR_ARGS(event->path));
    struct pg_live_mapping mapping = {event->start, event->start + event->size, event->offset, path,
                                      .time = event->time};
    mapping.build_id.size = PG_MIN(event->build_id_size, sizeof mapping.build_id.bytes);
    memcpy(mapping.build_id.bytes, event->build_id, mapping.build_id.size);
    if (!(record->misc & PG_MISC_MMAP_BUILD_ID)) {
        struct pg_cursor in =
            pg_cursor_at(record->body, offsetof(struct pg_data_mapping, inode) - sizeof(struct perf_event_header));
        mapping.inode = pg_cursor_u64(&in);
    }
    pg_live_spaces_map(&feed->spaces, event->pid, &mapping);
}

/* The end of a process's first thread is not the end of the process, so exits are left to pg_live_spaces_prune. */
static void apply_event(struct pg_feed *feed, const struct pg_data_record *record)
{
    feed->decoded.events.count = 0;
    pg_data_event(&feed->catalog, record, &feed->decoded.events);
    PG_EACH (event, &feed->decoded.events) {
        if (event->kind == PG_PROCESS_MAP)
            apply_mapping(feed, record, event);
        else if (event->kind == PG_PROCESS_FORK)
            pg_live_spaces_fork(&feed->spaces, event->parent, event->pid);
        else if (event->kind == PG_PROCESS_EXEC)
            pg_live_spaces_exec(&feed->spaces, event->pid);
    }
}

static uint64_t time_of(const struct pg_feed *feed, const struct pg_data_record *record)
{
    struct pg_cursor in = pg_cursor_at(record->body, SAMPLE_TIME_OFFSET);
    return record->type == PERF_RECORD_SAMPLE ? pg_cursor_u64(&in)
                                              : pg_data_origin_of(&feed->catalog, record->body).time;
}

void pg_feed_count(struct pg_feed *feed, const struct pg_feed_batch *batch)
{
    PG_AUTO_FREE pg_keyeds due = {0}; /* the times and offsets of records */
    PG_AUTO_FREE pg_buffer later = {0};
    struct pg_str all = pg_buffer_str(&feed->waiting), rest = all;
    struct pg_data_record record;
    while (pg_data_record_cut(&rest, &record)) {
        size_t offset = all.size - rest.size - record.stored_size;
        uint64_t time = time_of(feed, &record);
        if (time < batch->until)
            pg_vec_push(&due, (struct pg_keyed){time, offset});
        else
            pg_vec_append(&later, all.data + offset, record.stored_size);
    }
    pg_sort_keyed(due.items, due.count);
    PG_EACH (entry, &due) {
        pg_data_record_peek(pg_str_from(all, entry->value), &record);
        if (record.type == PERF_RECORD_SAMPLE)
            count_sample(feed, &record, batch);
        else
            apply_event(feed, &record);
    }
    feed->waiting.count = 0;
    pg_buffer_put(&feed->waiting, pg_buffer_str(&later));
    pg_live_spaces_prune(&feed->spaces, pg_now(), batch->until);
}

void pg_feed_next_interval(struct pg_feed *feed)
{
    pg_interval_deinit(&feed->interval);
    pg_str_set_deinit(&feed->files);
    feed->files = (struct pg_str_set){0};
    feed->past_intervals++;
}

void pg_feed_deinit(struct pg_feed *feed)
{
    pg_feed_next_interval(feed);
    free(feed->builds.items);
    free(feed->waiting.items);
    pg_catalog_deinit(&feed->catalog);
    pg_chunk_deinit(&feed->decoded);
    pg_live_spaces_deinit(&feed->spaces);
}
