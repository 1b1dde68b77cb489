#include "watch/spaces.h"

#include <errno.h>
#include <time.h>

struct pg_live_space *pg_live_space_of(const struct pg_live_spaces *spaces, int32_t pid)
{
    uint32_t index;
    return pg_table_find_index(&spaces->by_pid, (uint32_t)pid, 0, &index) ? &spaces->all.items[index] : NULL;
}

static struct pg_live_space *living_space(struct pg_live_spaces *spaces, int32_t pid)
{
    uint32_t index =
        pg_table_find_or_push(&spaces->by_pid, (uint32_t)pid, 0, &spaces->all, (struct pg_live_space){.pid = pid});
    spaces->all.items[index].gone_at = 0;
    return &spaces->all.items[index];
}

static size_t first_ending_after(const struct pg_live_space *space, uint64_t address)
{
    size_t at;
    PG_PARTITION(at, space->mappings.count, space->mappings.items[at].end <= address);
    return at;
}

struct pg_live_mapping *pg_live_mapping_at(const struct pg_live_space *space, uint64_t address)
{
    if (!space)
        return NULL;
    size_t at = first_ending_after(space, address);
    return at < space->mappings.count && space->mappings.items[at].start <= address ? &space->mappings.items[at] : NULL;
}

static void insert_copy(struct pg_live_space *space, size_t at, struct pg_live_mapping mapping)
{
    pg_vec_reserve(&space->mappings, space->mappings.count + 1);
    mapping.path = pg_format("%s", mapping.path);
    pg_vec_insert(&space->mappings, at, mapping);
}

/* Afterwards no mapping lies on both sides of the address. */
static void split_at(struct pg_live_space *space, uint64_t address)
{
    const struct pg_live_mapping *found = pg_live_mapping_at(space, address);
    if (!found || found->start == address)
        return;
    size_t at = (size_t)(found - space->mappings.items);
    struct pg_live_mapping rest = *found;
    rest.offset += address - rest.start;
    rest.start = address;
    insert_copy(space, at + 1, rest);
    space->mappings.items[at].end = address;
}

static void erase(struct pg_live_space *space, size_t first, size_t end)
{
    struct pg_live_mapping *all = space->mappings.items;
    if (first == end)
        return;
    for (size_t i = first; i < end; i++)
        free(all[i].path);
    memmove(all + first, all + end, (space->mappings.count - end) * sizeof *all);
    space->mappings.count -= end - first;
}

static bool has_file(const struct pg_live_mapping *mapping)
{
    static const char *const made_up[] = {"//anon", "/anon_hugepage", "/dev/zero", "/memfd:", "/SYSV"};
    for (size_t i = 0; i < PG_LENGTH(made_up) && !mapping->build_id.size; i++)
        if (pg_str_starts(pg_str_of(mapping->path), made_up[i]))
            return false;
    return *mapping->path == '/';
}

void pg_live_spaces_map(struct pg_live_spaces *spaces, int32_t pid, const struct pg_live_mapping *mapping)
{
    struct pg_live_space *space = living_space(spaces, pid);
    const struct pg_live_mapping *beneath = pg_live_mapping_at(space, mapping->start);
    if (mapping->start >= mapping->end || (!has_file(mapping) && beneath && mapping->end <= beneath->end))
        return;
    split_at(space, mapping->start);
    split_at(space, mapping->end);
    size_t at = first_ending_after(space, mapping->start);
    erase(space, at, first_ending_after(space, mapping->end));
    if (has_file(mapping))
        insert_copy(space, at, *mapping);
}

void pg_live_spaces_exec(struct pg_live_spaces *spaces, int32_t pid)
{
    struct pg_live_space *space = living_space(spaces, pid);
    erase(space, 0, space->mappings.count);
}

void pg_live_spaces_fork(struct pg_live_spaces *spaces, int32_t parent, int32_t child)
{
    pg_live_spaces_exec(spaces, child);
    struct pg_live_space *copy = living_space(spaces, child);
    const struct pg_live_space *original = pg_live_space_of(spaces, parent);
    for (size_t i = 0; original && i < original->mappings.count; i++)
        insert_copy(copy, i, original->mappings.items[i]);
}

static void release_space(struct pg_live_space *space)
{
    erase(space, 0, space->mappings.count);
    free(space->mappings.items);
}

void pg_live_spaces_prune(struct pg_live_spaces *spaces, uint64_t now, uint64_t counted_until)
{
    size_t kept = 0;
    PG_EACH (space, &spaces->all) {
        if (space->gone_at && space->gone_at < counted_until) {
            release_space(space);
            continue;
        }
        clockid_t unused;
        if (!space->gone_at && clock_getcpuclockid(space->pid, &unused) == ESRCH)
            space->gone_at = now;
        spaces->all.items[kept++] = *space;
    }
    if (kept == spaces->all.count)
        return;
    spaces->all.count = kept;
    pg_table_deinit(&spaces->by_pid);
    spaces->by_pid = (struct pg_table){0};
    for (size_t i = 0; i < kept; i++)
        pg_table_put_index(&spaces->by_pid, (uint32_t)spaces->all.items[i].pid, 0, i);
}

void pg_live_spaces_deinit(struct pg_live_spaces *spaces)
{
    PG_EACH (space, &spaces->all)
        release_space(space);
    free(spaces->all.items);
    pg_table_deinit(&spaces->by_pid);
    *spaces = (struct pg_live_spaces){0};
}
