/* A view is a snapshot of the images that a process had when it was sampled. Later events do not change it, so a thread
 * may use its own views while another applies events. */
#pragma once

#include "perf/spaces/address_map.h"

struct pg_space_view {
    struct pg_address_map user, kernel;

    /* For a process that borrows another's `user` map: where that does not apply, and its own images there. */
    struct pg_address_map hidden, own;

    /* All samples of a view share one list in their batch, unless it would be long. These start zeroed. */
    bool is_listed;
    uint32_t first_image, image_count;
};

typedef PG_VEC(struct pg_space_view) pg_space_views;

/* What pg_space_view_give_images does unless the list is ready. */
void pg_space_view_list_images(struct pg_space_view *view, struct pg_batch *batch, struct pg_sample *sample);

/* Sets the sample's images. A view serves the samples of one batch only. */
static inline void pg_space_view_give_images(struct pg_space_view *view, struct pg_batch *batch,
                                             struct pg_sample *sample)
{
    sample->first_image = view->first_image;
    sample->image_count = view->image_count;
    if (!view->is_listed)
        pg_space_view_list_images(view, batch, sample);
}
