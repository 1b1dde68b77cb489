#include "record/software/code_map.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { MAX_PROCESSES = 64 };

/* Some changes escape the checks, such as a new file of the same name. And a stack may end in an address that is no
 * code at all. To bound the cost of both, a map is read again when it is this many times as old as reading it took. */
enum { STALE_FACTOR = 500, DOUBTFUL_FACTOR = 20 };

static void forget_walker(struct pg_code_map *map)
{
    pg_stack_walker_destroy(map->walker);
    map->walker = NULL;
}

static void destroy_map(struct pg_code_map *map)
{
    forget_walker(map);
    free(map->code.items);
    free(map->maps.items);
    free(map);
}

void pg_code_maps_deinit(struct pg_code_maps *maps)
{
    PG_EACH (map, &maps->recent)
        destroy_map(*map);
    free((void *)maps->recent.items);
}

/* Moves the map of the process to the front. A process that has none gets an empty one. */
static struct pg_code_map *map_of(struct pg_code_maps *maps, pid_t pid)
{
    size_t at = 0;
    while (at < maps->recent.count && maps->recent.items[at]->pid != pid)
        at++;
    if (at == maps->recent.count) {
        if (at == MAX_PROCESSES)
            destroy_map(maps->recent.items[at = --maps->recent.count]);
        pg_vec_reserve(&maps->recent, at + 1);
        maps->recent.items[at] = pg_alloc(1, sizeof(struct pg_code_map));
        maps->recent.items[maps->recent.count++]->pid = pid;
    }
    struct pg_code_map *map = maps->recent.items[at];
    memmove((void *)(maps->recent.items + 1), (void *)maps->recent.items, at * sizeof *maps->recent.items);
    return maps->recent.items[0] = map;
}

static struct pg_mapped_code *code_at(const struct pg_code_map *map, uint64_t address)
{
    size_t at;
    PG_PARTITION(at, map->code.count, map->code.items[at].end <= address);
    return at < map->code.count && map->code.items[at].start <= address ? &map->code.items[at] : NULL;
}

static void report_exec(struct pg_code_map *map, struct pg_record_source source, struct pg_data_file *file)
{
    struct pg_thread_status status;
    if (!pg_thread_status_read(source.pid, source.tid, &status) || status.image + status.birth == map->image)
        return;
    pg_data_file_add_exec(file, source, status.name);
    map->image = status.image + status.birth;
    map->code.count = 0;
}

static void read_map(struct pg_code_map *map, struct pg_record_source source, struct pg_data_file *file)
{
    uint64_t started = pg_own_cpu_time();
    if (file)
        report_exec(map, source, file);
    pg_proc_read(&map->maps, "/proc/%d/maps", source.tid);
    PG_AUTO_FREE __typeof__(map->code) found = {0};
    struct pg_str lines = pg_buffer_str(&map->maps);
    for (struct pg_code_mapping mapping; pg_code_mapping_next(&lines, &mapping);) {
        struct pg_mapped_code code = {mapping.start, mapping.end, pg_str_hash(mapping.line),
                                      mapping.inode ? pg_str_hash(mapping.path) : 0, source.time};
        const struct pg_mapped_code *old = code_at(map, code.start);
        pg_vec_push(&found, code);
        if (old && old->line_hash == code.line_hash)
            continue;
        if (file)
            pg_data_file_add_mapping(file, source, &mapping);
        if (mapping.inode)
            forget_walker(map);
    }
    map->code.count = 0;
    pg_vec_append(&map->code, found.items, found.count);
    map->read_at = source.time;
    map->reading_took = pg_own_cpu_time() - started;
}

static bool is_older_than(const struct pg_code_map *map, struct pg_record_source source, uint64_t factor)
{
    return source.time > map->read_at + factor * map->reading_took;
}

/* map_files has a link for exactly each range that maps a file. Reading one costs far less than reading `maps`, and
 * tells apart two libraries that take turns at one address. */
static bool is_still_mapped(struct pg_mapped_code *code, struct pg_record_source source)
{
    if (code->checked_at == source.time)
        return true;
    char link[80], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, source.tid, code->start, code->end);
    ssize_t size = readlink(link, path, sizeof path);
    if (code->path_hash != (size > 0 ? pg_str_hash((struct pg_str){path, (size_t)size}) : 0))
        return false;
    code->checked_at = source.time;
    return true;
}

static bool covers(const struct pg_code_map *map, struct pg_record_source source, uint64_t address)
{
    struct pg_mapped_code *code = code_at(map, address);
    return code && is_still_mapped(code, source);
}

static bool covers_branches(const struct pg_code_map *map, struct pg_record_source source, const struct pg_burst *burst)
{
    for (size_t i = 0; i < burst->branch_count; i++)
        if (!covers(map, source, burst->branches[i].to))
            return false;
    return covers(map, source, burst->branches[0].from);
}

bool pg_code_maps_cover(struct pg_code_maps *maps, struct pg_record_source source, const struct pg_burst *burst)
{
    struct pg_code_map *map = map_of(maps, source.pid);
    if (!is_older_than(map, source, STALE_FACTOR) && covers_branches(map, source, burst))
        return true;
    read_map(map, source, maps->file);
    return covers_branches(map, source, burst);
}

/* Returns whether the map can be trusted for the frames that were found with it. */
static bool try_walk(struct pg_code_map *map, struct pg_record_source source, struct pg_emulator *emulator,
                     struct pg_burst *burst)
{
    if (!map->walker)
        map->walker = pg_stack_walker_create(pg_buffer_str(&map->maps), source.tid);
    burst->frames[0] = burst->branches[burst->branch_count - 1].to;
    size_t count = pg_stack_walker_walk(map->walker, emulator, burst->frames, PG_BURST_MAX_FRAMES);
    burst->frame_count = (uint32_t)PG_MAX(count, 1);
    for (size_t i = 0; i < burst->frame_count; i++) {
        struct pg_mapped_code *code = code_at(map, burst->frames[i]);
        if (code ? !is_still_mapped(code, source) : !i || is_older_than(map, source, DOUBTFUL_FACTOR))
            return false;
    }
    return true;
}

void pg_code_maps_walk_stack(struct pg_code_maps *maps, struct pg_record_source source, struct pg_emulator *emulator,
                             struct pg_burst *burst)
{
    struct pg_code_map *map = map_of(maps, source.pid);
    if (!is_older_than(map, source, STALE_FACTOR) && try_walk(map, source, emulator, burst))
        return;
    read_map(map, source, maps->file);
    try_walk(map, source, emulator, burst);
}
