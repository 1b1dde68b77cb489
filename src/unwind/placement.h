/* Where a binary lies in a sample's process. */
#pragma once

#include "binary/binary.h"
#include "unwind/window.h"

/* The binary is in those of these images whose `binary` is this number. */
struct pg_placement {
    const struct pg_image *images; /* they rise and do not overlap */
    size_t count;
    uint32_t number;
};

/* The slow part of pg_placement_translate. */
bool pg_placement_translate_in_images(const struct pg_placement *placement, struct pg_text text,
                                      const uint64_t *addresses, size_t count, void *ret);

/* As pg_window_translate, for a binary that may have several images. */
static inline bool pg_placement_translate(const struct pg_placement *placement, struct pg_text text,
                                          const void *addresses, size_t count, void *ret)
{
    if (placement->count != 1)
        return pg_placement_translate_in_images(placement, text, addresses, count, ret);
    struct pg_window window = pg_window_of(placement->images, text);
    return pg_window_translate(&window, addresses, count, ret);
}

/* The frames without the signatures and tags that some architectures keep in a return address. The result may point
 * into `room`. */
const uint64_t *pg_placement_strip_frames(const struct pg_placement *placement, const struct pg_arch *arch,
                                          const uint64_t *frames, size_t count, pg_u64s *room);
