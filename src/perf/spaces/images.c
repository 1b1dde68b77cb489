/* Gives each sample its images. */
#include "base/sort.h"
#include "perf/spaces/spaces.h"

/* A sample of a space with more images than this gets only those that it touches. */
enum { LONGEST_RUN = 64 };
enum { DECISIVE_VOTES = 32, NEARBY = 64 << 10 };

struct view {
    struct pg_address_map user, kernel;
    struct pg_address_map hidden, own; /* where `user` does not apply, and the images there instead */
};

static struct pg_address_map wanted_at(const struct pg_spaces *spaces, const struct pg_space *space, uint64_t time)
{
    if (!spaces->timed || space == &spaces->everyone)
        return space->wanted;
    size_t after;
    PG_PARTITION(after, space->history.count, space->history.items[after].time <= time);
    return after ? space->history.items[after - 1].wanted : (struct pg_address_map){0};
}

static bool image_before(const struct pg_image *a, const struct pg_image *b, const void *context)
{
    (void)context;
    return a->start < b->start;
}

PG_DEFINE_SORT(sort_images, struct pg_image, image_before)

/* Sorts the images from `first` on, drops repeats and overlaps, and returns how many remain. */
static uint32_t finish_run(struct pg_batch *batch, size_t first)
{
    size_t count = batch->images.count - first, kept = 0;
    if (!count)
        return 0;
    struct pg_image *images = batch->images.items + first;
    sort_images(images, count, NULL);
    for (size_t i = 0; i < count; i++)
        if (!kept || images[i].start - images[kept - 1].start >= images[kept - 1].size)
            images[kept++] = images[i];
    batch->images.count = first + kept;
    return (uint32_t)kept;
}

static bool copy_all(struct pg_address_map map, struct pg_batch *batch, size_t limit)
{
    for (const struct pg_mapped_range *range = pg_address_map_from(map, 0); range;
         range = pg_address_map_from(map, pg_mapped_range_end(range))) {
        if (batch->images.count == limit)
            return false;
        pg_vec_push(&batch->images, range->image);
    }
    return true;
}

static void refresh_run(struct pg_image_run *run, uint64_t epoch, const struct view *view, struct pg_batch *batch)
{
    if (run->epoch == epoch && run->user == view->user.root && run->kernel == view->kernel.root)
        return;
    size_t first = batch->images.count;
    bool fits = copy_all(view->user, batch, first + LONGEST_RUN) && copy_all(view->kernel, batch, first + LONGEST_RUN);
    if (!fits)
        batch->images.count = first;
    *run = (struct pg_image_run){epoch,           view->user.root,          view->kernel.root,
                                 (uint32_t)first, finish_run(batch, first), !fits};
}

/* Addresses whose image, if they have one, was already copied. */
struct visited {
    uint64_t start, size;
};

static struct visited copy_touched(const struct view *view, uint64_t address, struct pg_batch *batch)
{
    const struct pg_mapped_range *hidden = pg_address_map_find(view->hidden, address, 1);
    const struct pg_mapped_range *range = pg_address_map_find(hidden ? view->own : view->user, address, 1);
    range = range ? range : pg_address_map_find(view->kernel, address, 1);
    if (range)
        pg_vec_push(&batch->images, range->image);
    range = range ? range : hidden;
    return range ? (struct visited){range->image.start, range->image.size} : (struct visited){address, 1};
}

static inline void touch(const struct view *view, uint64_t address, struct visited *last, struct pg_batch *batch)
{
    if (address - last->start >= last->size)
        *last = copy_touched(view, address, batch);
}

static void give_touched(const struct view *view, struct pg_batch *batch, struct pg_sample *sample)
{
    size_t first = batch->images.count;
    struct visited last = {0};
    for (uint32_t i = 0; i < sample->branch_count; i++) {
        touch(view, batch->branches.items[sample->first_branch + i].to, &last, batch);
        touch(view, batch->branches.items[sample->first_branch + i].from, &last, batch);
    }
    for (uint32_t i = 0; i < sample->frame_count; i++)
        touch(view, batch->frames.items[sample->first_frame + i], &last, batch);
    sample->first_image = (uint32_t)first;
    sample->image_count = finish_run(batch, first);
}

static bool is_ambiguous(const struct pg_spaces *spaces, const struct view *view, struct pg_branch newest)
{
    if (!spaces->any_contest || pg_address_map_find(view->hidden, newest.to, 1))
        return false;
    const struct pg_space *everyone = &spaces->everyone;
    const struct pg_mapped_range *range =
        pg_address_map_find(spaces->text ? everyone->all : everyone->wanted, newest.to, 1);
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
static bool inherits_unseen(const struct pg_spaces *spaces, struct pg_space *space, struct pg_branch newest)
{
    if (!spaces->text || space->complete || spaces->processes.count == 1)
        return false;
    space->strayed = space->strayed || (!pg_address_map_find(space->all, newest.to, 1) &&
                                        pg_address_map_find(spaces->everyone.all, newest.to, 1));
    return space->strayed || !space->has_binary;
}

bool pg_spaces_resolve(struct pg_spaces *spaces, struct pg_batch *batch, struct pg_sample *sample,
                       struct pg_sample_details *details, struct pg_recording_stats *stats)
{
    struct pg_space *space = pg_spaces_find(spaces, details->pid);
    if (details->pid != PG_NO_PID && !pg_spaces_include(spaces, space ? space->pid : details->pid))
        return false;

    if (spaces->text && sample->frame_count && abs(spaces->offset_votes) < DECISIVE_VOTES)
        spaces->offset_votes += vote_on_frames(spaces, batch, sample);
    details->frames_are_offsets = spaces->offset_votes > 0;
    details->unmapped = !spaces->any_mapping;

    struct view view = {.kernel = wanted_at(spaces, &spaces->kernel, details->time)};
    struct pg_branch newest = batch->branches.items[sample->first_branch];
    bool borrows = space && inherits_unseen(spaces, space, newest);
    if (borrows) {
        view.hidden = space->all;
        view.own = space->wanted;
    }
    if (!space || !space->mapped || borrows) {
        space = &spaces->everyone;
        stats->ambiguous += is_ambiguous(spaces, &view, newest);
    }
    view.user = wanted_at(spaces, space, details->time);

    if (!view.hidden.root)
        refresh_run(&space->run, spaces->epoch, &view, batch);
    if (view.hidden.root || space->run.too_long) {
        give_touched(&view, batch, sample);
    } else {
        sample->first_image = space->run.first;
        sample->image_count = space->run.count;
    }
    return true;
}
