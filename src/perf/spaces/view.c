#include "perf/spaces/view.h"

#include "base/sort.h"

/* A sample of a space with more images than this gets only those that it touches. */
enum { LONGEST_SHARED_LIST = 64 };

/* A sample mostly goes back and forth between a few files. */
enum { REMEMBERED_LOOKUPS = 4 };

PG_DEFINE_SORT_BY(sort_images, struct pg_image, a->start < b->start)

/* Gives the sample the batch's images from `first` on, after sorting them and dropping repeats and overlaps. */
static void finish_list(struct pg_batch *batch, size_t first, struct pg_sample *sample)
{
    size_t count = batch->images.count - first, kept = PG_MIN(count, 1);
    if (count > 1) {
        struct pg_image *images = batch->images.items + first;
        sort_images(images, count);
        for (size_t i = 1; i < count; i++)
            if (images[i].start - images[kept - 1].start >= images[kept - 1].size)
                images[kept++] = images[i];
    }
    batch->images.count = first + kept;
    sample->first_image = (uint32_t)first;
    sample->image_count = (uint32_t)kept;
}

static void append_all(struct pg_address_map map, struct pg_batch *batch)
{
    for (const struct pg_mapped_range *range = pg_address_map_from(map, 0); range;
         range = pg_address_map_from(map, pg_mapped_range_end(range)))
        pg_vec_push(&batch->images, range->image);
}

/* The addresses of one sample that need no further lookup, since their image, if they have one, is listed. */
struct lookups {
    struct pg_address_bounds recent[REMEMBERED_LOOKUPS];
    size_t count;
};

static inline bool is_within(struct pg_address_bounds bounds, uint64_t address)
{
    return address - bounds.first <= bounds.last - bounds.first;
}

/* Lists the image at the address, and returns the addresses around it that have the same one. */
static struct pg_address_bounds append_image_at(const struct pg_space_view *view, uint64_t address,
                                                struct lookups *lookups, struct pg_batch *batch)
{
    for (size_t i = 0; i < PG_MIN(lookups->count, REMEMBERED_LOOKUPS); i++)
        if (is_within(lookups->recent[i], address))
            return lookups->recent[i];
    struct pg_address_bounds bounds = {0, UINT64_MAX};
    bool hidden = pg_address_map_at(view->hidden, address, &bounds);
    const struct pg_mapped_range *range = pg_address_map_at(hidden ? view->own : view->user, address, &bounds);
    if (!range)
        range = pg_address_map_at(view->kernel, address, &bounds);
    if (range)
        pg_vec_push(&batch->images, range->image);
    return lookups->recent[lookups->count++ % REMEMBERED_LOOKUPS] = bounds;
}

static void append_touched(const struct pg_space_view *view, struct pg_batch *batch, const struct pg_sample *sample)
{
    const struct pg_branch *branches = batch->branches.items + sample->first_branch;
    struct lookups lookups = {0};
    struct pg_address_bounds latest = append_image_at(view, branches[0].to, &lookups, batch);
    for (uint32_t i = 0; i < sample->branch_count; i++) {
        if (!is_within(latest, branches[i].to))
            latest = append_image_at(view, branches[i].to, &lookups, batch);
        if (!is_within(latest, branches[i].from))
            latest = append_image_at(view, branches[i].from, &lookups, batch);
    }
    for (uint32_t i = 0; i < sample->frame_count; i++) {
        uint64_t frame = batch->frames.items[sample->first_frame + i];
        if (!is_within(latest, frame))
            latest = append_image_at(view, frame, &lookups, batch);
    }
}

void pg_space_view_list_images(struct pg_space_view *view, struct pg_batch *batch, struct pg_sample *sample)
{
    size_t first = batch->images.count;
    if (view->hidden.root || view->user.size + view->kernel.size > LONGEST_SHARED_LIST) {
        append_touched(view, batch, sample);
        finish_list(batch, first, sample);
        return;
    }
    append_all(view->user, batch);
    append_all(view->kernel, batch);
    finish_list(batch, first, sample);
    view->is_listed = true;
    view->first_image = sample->first_image;
    view->image_count = sample->image_count;
}
