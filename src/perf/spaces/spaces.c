#include "perf/spaces/spaces.h"

static uint32_t start_program(struct pg_spaces *spaces)
{
    pg_vec_push(&spaces->running, true);
    return (uint32_t)spaces->running.count - 1;
}

/* The space of the event's process. Adding one moves all the others. */
static struct pg_space *process_of(struct pg_spaces *spaces, const struct pg_process_event *event)
{
    struct pg_space *space = pg_spaces_find(spaces, event->pid);
    if (!space || space->pid != event->pid) {
        struct pg_space added = {.pid = event->pid, .program = start_program(spaces)};
        pg_vec_push(&spaces->processes, added);
        space = &pg_vec_last(&spaces->processes);
    }
    uint32_t number = (uint32_t)(space - spaces->processes.items) + 1;
    pg_table_put(&spaces->by_thread, (uint32_t)event->pid, 0, number);
    if (spaces->text && event->tid > 0)
        pg_table_put(&spaces->by_thread, (uint32_t)event->tid, 0, number);
    return space;
}

static void note_change(const struct pg_spaces *spaces, struct pg_space *space, uint64_t time)
{
    if (!spaces->timed || space == &spaces->everyone)
        return;
    /* Most processes have one version or two, for which a vector's usual first size is too large. */
    if (!space->history.items) {
        space->history.items = pg_alloc(3, sizeof *space->history.items);
        space->history.capacity = 3;
    }
    if (space->history.count || space->wanted.root)
        pg_vec_push(&space->history, (struct pg_space_version){time, pg_address_map_copy(&space->wanted)});
}

static bool is_of_binary(const struct pg_mapped_range *range)
{
    return range->wanted && range->image.binary != PG_NO_BINARY;
}

/* The first image of a binary that overlaps the range, or NULL. */
static const struct pg_image *binary_within(struct pg_address_map map, uint64_t start, uint64_t size)
{
    for (const struct pg_mapped_range *range = pg_address_map_from(map, start);
         range && range->image.start < start + size; range = pg_address_map_from(map, pg_mapped_range_end(range)))
        if (is_of_binary(range))
            return &range->image;
    return NULL;
}

static void put(struct pg_spaces *spaces, struct pg_space *space, const struct pg_process_event *event,
                const struct pg_mapped_range *range)
{
    space->mapped = true;
    space->has_binary |= is_of_binary(range);
    if (spaces->text && !space->complete) {
        struct pg_mapped_range whole = *range;
        whole.image =
            (struct pg_image){.start = event->start, .size = event->size, .bias = event->start - event->offset};
        pg_address_map_put(&spaces->pool, &space->all, &whole);
    }
    if (!range->wanted && !pg_address_map_find(space->wanted, event->start, event->size))
        return;
    pg_address_map_erase(&spaces->pool, &space->wanted, event->start, event->size);
    if (range->wanted)
        pg_address_map_put(&spaces->pool, &space->wanted, range);
    note_change(spaces, space, event->time);
}

/* Whether another running program has something else there, and one of the two is a binary's image. */
static bool is_contested(const struct pg_spaces *spaces, const struct pg_process_event *event,
                         const struct pg_mapped_range *range)
{
    const struct pg_space *everyone = &spaces->everyone;
    uint64_t end = event->start + event->size;
    for (const struct pg_mapped_range *old =
             pg_address_map_from(spaces->text ? everyone->all : everyone->wanted, event->start);
         old && old->image.start < end;
         old = pg_address_map_from(spaces->text ? everyone->all : everyone->wanted, pg_mapped_range_end(old))) {
        const struct pg_image *image = binary_within(everyone->wanted, old->image.start, old->image.size);
        bool same = is_of_binary(range)
                        ? image && image->binary == range->image.binary && image->bias == range->image.bias
                        : !image;
        if (same ? old->contested : old->owner != range->owner && spaces->running.items[old->owner])
            return true;
    }
    return false;
}

static bool is_anonymous(struct pg_str path)
{
    static const char *const names[] = {"//anon", "/anon_hugepage", "/dev/zero", "/SYSV", "[anon", "[heap]"};
    for (size_t i = 0; i < PG_LENGTH(names); i++)
        if (pg_str_starts(path, names[i]))
            return true;
    return false;
}

static struct pg_error *place(const struct pg_spaces *spaces, const struct pg_process_event *event,
                              struct pg_mapped_range *ret)
{
    const struct pg_space *space = pg_spaces_find(spaces, event->pid);
    struct pg_mapping mapping = {
        .start = event->start,
        .size = event->size,
        .offset = event->offset,
        .path = event->path,
        .build_id = {event->build_id, event->build_id_size},
        .pid = event->pid,
        .in_kernel = event->in_kernel,
        .anonymous = is_anonymous(event->path),
        .beneath = space ? binary_within(space->wanted, event->start, event->size) : NULL,
    };
    mapping.deleted = pg_str_eat_suffix(&mapping.path, " (deleted)");
    ret->image = (struct pg_image){.start = event->start, .size = event->size};
    PG_TRY(spaces->sink->place(spaces->sink->context, &mapping, &ret->image));
    ret->image.size = PG_MIN(ret->image.size, UINT64_MAX - ret->image.start);
    ret->anonymous = mapping.anonymous;
    ret->wanted = ret->image.size != 0;
    return NULL;
}

static struct pg_error *apply_mapping(struct pg_spaces *spaces, struct pg_process_event event,
                                      struct pg_recording_stats *stats)
{
    /* Old perf starts the kernel's mapping at 0, where it would hide every process. */
    if (event.in_kernel && !event.start && event.offset < event.size) {
        event.start = event.offset;
        event.size -= event.offset;
    }
    event.size = PG_MIN(event.size, UINT64_MAX - event.start);
    /* A data mapping need replace nothing: no branch lands in it. */
    if (!event.size || !(event.executable || event.in_kernel))
        return NULL;

    struct pg_mapped_range range = {0};
    PG_TRY(place(spaces, &event, &range));
    stats->mappings++;
    spaces->any_mapping = true;
    spaces->any_copy |= range.wanted && range.image.copy;
    if (event.in_kernel) {
        put(spaces, &spaces->kernel, &event, &range);
        return NULL;
    }
    struct pg_space *space = process_of(spaces, &event);
    range.owner = space->program;
    put(spaces, space, &event, &range);
    if (pg_spaces_include(spaces, event.pid)) {
        range.contested = is_contested(spaces, &event, &range);
        spaces->any_contest |= range.contested;
        put(spaces, &spaces->everyone, &event, &range);
    }
    return NULL;
}

static void restart(struct pg_spaces *spaces, struct pg_space *space, struct pg_space *parent, uint64_t time)
{
    spaces->running.items[space->program] = false;
    space->program = start_program(spaces);
    space->wanted = parent ? pg_address_map_copy(&parent->wanted) : (struct pg_address_map){0};
    space->all = parent ? pg_address_map_copy(&parent->all) : (struct pg_address_map){0};
    space->mapped = parent && parent->mapped;
    space->has_binary = parent && parent->has_binary;
    space->complete = parent && parent->complete;
    space->strayed = parent && parent->strayed;
    space->known_size = 0;
    note_change(spaces, space, time);
}

struct pg_error *pg_spaces_apply(struct pg_spaces *spaces, const struct pg_process_event *event,
                                 struct pg_recording_stats *stats)
{
    if (event->kind == PG_PROCESS_MAP)
        return apply_mapping(spaces, *event, stats);
    struct pg_space *space = process_of(spaces, event);
    if (event->kind == PG_PROCESS_FORK && event->pid != event->parent && event->pid == event->tid) {
        restart(spaces, space, pg_spaces_find(spaces, event->parent), event->time);
    } else if (event->kind == PG_PROCESS_EXEC) {
        restart(spaces, space, NULL, event->time);
        space->mapped = space->complete = true;
    } else if (event->kind == PG_PROCESS_EXIT && event->pid == event->tid) {
        /* The mappings stay: other threads may run on, and the kernel is sampled while it ends the process. */
        spaces->running.items[space->program] = false;
    }
    return NULL;
}

void pg_spaces_deinit(struct pg_spaces *spaces)
{
    PG_EACH (space, &spaces->processes)
        free(space->history.items);
    free(spaces->kernel.history.items);
    free(spaces->processes.items);
    free(spaces->running.items);
    pg_table_deinit(&spaces->by_thread);
    pg_arena_deinit(&spaces->pool.arena);
}
