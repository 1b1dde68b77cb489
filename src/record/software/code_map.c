#include "record/software/code_map.h"

#include "record/software/stack_walk.h"

/* Nothing tells us when a library is swapped for one of the same size, so this part of the time goes to looking. */
enum { TRUST_FACTOR = 100 };

static void forget_walker(struct pg_code_map *map)
{
    pg_stack_walker_destroy(map->walker);
    map->walker = NULL;
}

void pg_code_map_deinit(struct pg_code_map *map)
{
    forget_walker(map);
    free(map->spans.items);
    free(map->maps.items);
}

static const struct pg_code_span *span_at(const struct pg_code_map *map, uint64_t address)
{
    size_t at;
    PG_PARTITION(at, map->spans.count, map->spans.items[at].end <= address);
    return at < map->spans.count && map->spans.items[at].start <= address ? &map->spans.items[at] : NULL;
}

static void read_mappings(struct pg_code_map *map, struct pg_record_source origin, struct pg_data_file *file)
{
    uint64_t spent = pg_own_cpu_time();
    pg_proc_read(&map->maps, "/proc/%d/maps", origin.tid);
    map->trusted_until = origin.time + TRUST_FACTOR * (pg_own_cpu_time() - spent);
    __typeof__(map->spans) spans = {0};
    struct pg_str maps = pg_buffer_str(&map->maps);
    for (struct pg_code_mapping mapping; pg_code_mapping_next(&maps, &mapping);) {
        struct pg_code_span span = {mapping.start, mapping.end, pg_str_hash(mapping.line)};
        const struct pg_code_span *old = span_at(map, span.start);
        pg_vec_push(&spans, span);
        if (old && old->hash == span.hash)
            continue;
        pg_data_file_add_mapping(file, origin, &mapping);
        if (mapping.inode)
            forget_walker(map);
    }
    free(map->spans.items);
    map->spans = spans;
}

void pg_code_map_update(struct pg_code_map *map, struct pg_record_source origin, const struct pg_thread_status *status,
                        struct pg_data_file *file)
{
    bool is_new = status->image != map->image;
    if (is_new) {
        pg_data_file_add_exec(file, origin, status->name);
        map->spans.count = 0;
    }
    if (is_new || status->mapped_size != map->mapped_size || origin.time > map->trusted_until)
        read_mappings(map, origin, file);
    map->image = status->image;
    map->mapped_size = status->mapped_size;
}

bool pg_code_map_covers(struct pg_code_map *map, const struct pg_burst *burst)
{
    for (size_t i = 0; i < burst->branch_count; i++)
        if (!span_at(map, burst->branches[i].to)) {
            map->trusted_until = 0;
            return false;
        }
    return true;
}

void pg_code_map_unwind(struct pg_code_map *map, struct pg_emulator *emulator, struct pg_burst *burst)
{
    if (!map->walker)
        map->walker = pg_stack_walker_create(pg_buffer_str(&map->maps), pg_emulator_memory(emulator)->tid);
    burst->frames[0] = burst->branches[burst->branch_count - 1].to;
    size_t count = pg_stack_walker_walk(map->walker, emulator, burst->frames, PG_BURST_MAX_FRAMES);
    burst->frame_count = (uint32_t)PG_MAX(count, 1);
}
