#include "unwind/placement.h"

bool pg_placement_translate_in_images(const struct pg_placement *placement, struct pg_text text,
                                      const uint64_t *addresses, size_t count, void *ret)
{
    bool any_inside = false;
    const struct pg_image *image = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!image || addresses[i] - image->start >= image->size)
            image = pg_image_at(placement->images, placement->count, addresses[i]);
        bool is_own = image && image->binary == placement->number;
        uint32_t pc = is_own ? pg_text_pc(text, addresses[i] - image->bias) : PG_EXTERNAL;
        memcpy((char *)ret + i * sizeof pc, &pc, sizeof pc);
        any_inside |= pc != PG_EXTERNAL;
    }
    return any_inside;
}

const uint64_t *pg_placement_strip_frames(const struct pg_placement *placement, const struct pg_arch *arch,
                                          const uint64_t *frames, size_t count, pg_u64s *room)
{
    if (!arch->strip_return_addresses)
        return frames;
    const struct pg_image *last = placement->images + placement->count - 1;
    while (last->binary != placement->number)
        last--;
    pg_vec_reserve(room, count);
    arch->strip_return_addresses(frames, count, last->start + (last->start < PG_KERNEL_SPACE ? last->size - 1 : 0),
                                 room->items);
    return room->items;
}
