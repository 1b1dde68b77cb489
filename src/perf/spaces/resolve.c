#include "perf/spaces/resolve.h"

enum { DECISIVE_VOTES = 32, NEARBY = 64 << 10 };

static const struct pg_address_map empty_map;

/* Prepares the map for being copied, without copying it yet: most samples find that their view exists. */
static inline const struct pg_address_map *shareable(struct pg_address_map *map)
{
    pg_address_map_copy(map);
    return map;
}

static inline const struct pg_address_map *wanted_at(const struct pg_spaces *spaces, struct pg_space *space,
                                                     uint64_t time)
{
    if (!spaces->timed || space == &spaces->everyone)
        return shareable(&space->wanted);
    size_t after = space->history.count;
    if (after && space->history.items[after - 1].time > time)
        PG_PARTITION(after, space->history.count, space->history.items[after].time <= time);
    return after ? &space->history.items[after - 1].wanted : &empty_map;
}

/* Whether a sample that is not known to be one process's could be that of two programs with different code there. */
static bool is_ambiguous(const struct pg_spaces *spaces, struct pg_address_map hidden, uint64_t address)
{
    if (pg_address_map_find(hidden, address, 1))
        return false;
    const struct pg_space *everyone = &spaces->everyone;
    const struct pg_mapped_range *range =
        pg_address_map_find(spaces->text ? everyone->all : everyone->wanted, address, 1);
    return range && range->contested;
}

static bool is_near(uint64_t a, uint64_t b)
{
    return a - b + NEARBY < 2 * (uint64_t)NEARBY;
}

/* 1 if the innermost user frame looks like a file offset, -1 if it looks like an address, and 0 if it is unclear. */
static int vote_on_frames(const struct pg_spaces *spaces, const struct pg_batch *batch, const struct pg_sample *sample)
{
    const uint64_t *frame = batch->frames.items + sample->first_frame, *frames_end = frame + sample->frame_count;
    const struct pg_branch *branch = batch->branches.items + sample->first_branch;
    const struct pg_branch *branches_end = branch + sample->branch_count;
    while (frame < frames_end && *frame > INT64_MAX)
        frame++;
    while (branch < branches_end && branch->to > INT64_MAX)
        branch++;
    if (frame == frames_end || branch == branches_end)
        return 0;
    /* Every perf prints addresses for anonymous memory. */
    const struct pg_mapped_range *mapping = pg_address_map_find(spaces->everyone.all, branch->to, 1);
    if (mapping && mapping->anonymous)
        return 0;
    if (is_near(*frame, branch->to))
        return -1;
    if (mapping && is_near(*frame, branch->to - mapping->image.bias))
        return 1;
    if (pg_address_map_find(spaces->everyone.all, *frame, 1))
        return -1;
    /* Without a mapping, an offset still differs from its address by whole pages. */
    return *frame && *frame < branch->to && *frame <= UINT32_MAX && (mapping || (*frame - branch->to) % 4096 < 256);
}

/* Text without fork events shows only what a child mapped itself. The rest of its code is another process's. */
static bool inherits_unseen(const struct pg_spaces *spaces, struct pg_space *space, uint64_t address)
{
    if (!spaces->text || space->complete || spaces->processes.count == 1)
        return false;
    if (!space->strayed && address - space->known_start >= space->known_size) {
        const struct pg_mapped_range *own = pg_address_map_find(space->all, address, 1);
        space->strayed = !own && pg_address_map_find(spaces->everyone.all, address, 1);
        space->known_start = own ? own->image.start : 0;
        space->known_size = own ? own->image.size : 0;
    }
    return space->strayed || !space->has_binary;
}

/* Without branches to compare it with, an offset shows only by lying in no mapping. */
static int vote_on_address(const struct pg_spaces *spaces, const struct pg_sample *sample)
{
    if (sample->address > UINT32_MAX || !spaces->any_mapping)
        return 0;
    return pg_address_map_find(spaces->everyone.all, sample->address, 1) ? -1 : 1;
}

bool pg_spaces_resolve(struct pg_spaces *spaces, const struct pg_batch *batch, const struct pg_sample *sample,
                       struct pg_sample_details *details, pg_space_views *views, struct pg_recording_stats *stats)
{
    struct pg_space *space = pg_spaces_find(spaces, details->pid);
    if (details->pid != PG_NO_PID && !pg_spaces_include(spaces, space ? space->pid : details->pid))
        return false;

    if (spaces->text && sample->frame_count && abs(spaces->offset_votes) < DECISIVE_VOTES)
        spaces->offset_votes +=
            batch->only_addresses ? vote_on_address(spaces, sample) : vote_on_frames(spaces, batch, sample);
    details->frames_are_offsets = spaces->offset_votes > 0;
    details->unmapped = !spaces->any_mapping;

    uint64_t newest = batch->branches.items[sample->first_branch].to;
    bool borrows = space && inherits_unseen(spaces, space, newest), is_known = space && space->mapped && !borrows;
    const struct pg_address_map *user = wanted_at(spaces, is_known ? space : &spaces->everyone, sample->time);
    const struct pg_address_map *kernel = wanted_at(spaces, &spaces->kernel, sample->time);
    const struct pg_address_map *hidden = borrows ? shareable(&space->all) : &empty_map;
    const struct pg_address_map *own = borrows ? shareable(&space->wanted) : &empty_map;
    if (!is_known && spaces->any_contest)
        stats->ambiguous += is_ambiguous(spaces, *hidden, newest);

    /* The last sample of the same space probably had the same view. */
    space = is_known || hidden->root ? space : &spaces->everyone;
    bool has_view = views->count && space->view_chunk == spaces->chunk;
    const struct pg_space_view *last = has_view ? &views->items[space->view] : NULL;
    if (!has_view || last->user.root != user->root || last->kernel.root != kernel->root ||
        last->hidden.root != hidden->root || last->own.root != own->root) {
        pg_vec_push(views, (struct pg_space_view){.user = *user, .kernel = *kernel, .hidden = *hidden, .own = *own});
        space->view_chunk = spaces->chunk;
        space->view = (uint32_t)views->count - 1;
    }
    details->view = space->view;
    return true;
}
