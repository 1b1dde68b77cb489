#include "counters/frames.h"

static uint32_t intern(struct pg_frames *frames, uint32_t name, pg_location location)
{
    uint32_t id = pg_table_get(&frames->ids, location, name);
    if (!id) {
        pg_vec_extend(&frames->all, 1);
        id = (uint32_t)frames->all.count;
        pg_vec_push(&frames->all, (struct pg_frame){location, name, 0});
        pg_table_put(&frames->ids, location, name, id);
    }
    return id;
}

uint32_t pg_frame_id(struct pg_frames *frames, uint32_t name, pg_location location)
{
    uint32_t id = intern(frames, name, location);
    if (!frames->all.items[id].base) {
        pg_location base_location = pg_base_location(frames, location);
        uint32_t base = base_location == location ? id : intern(frames, name, base_location);
        frames->all.items[id].base = base;
    }
    return id;
}

void pg_frames_deinit(struct pg_frames *frames)
{
    free(frames->all.items);
    pg_table_deinit(&frames->ids);
    pg_trie_deinit(&frames->inline_stacks);
}
