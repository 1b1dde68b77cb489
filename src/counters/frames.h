/* Frames, each a function and the place in it of a call, as dense ids; and the inline stacks made of them. */
#pragma once

#include "base/location.h"
#include "base/trie.h"
#include "binary/discriminator.h"

/* As the first frame of an inline stack: its callers are unknown, so no context continues into it. */
enum { PG_FRAME_CUT = 0 };

struct pg_frame {
    pg_location location;
    uint32_t name;
    uint32_t base; /* the same frame with the base of its discriminator */
};

struct pg_frames {
    PG_VEC(struct pg_frame) all;
    struct pg_table ids;
    struct pg_trie inline_stacks;
    bool whole_discriminators;
};

/* Code in a function, below the inline stack `callers`. The name is 0 if nothing is known. */
struct pg_place {
    uint32_t callers, name;
    pg_location location;
};

uint32_t pg_frame_id(struct pg_frames *frames, uint32_t name, pg_location location);

static inline pg_location pg_base_location(const struct pg_frames *frames, pg_location location)
{
    if (frames->whole_discriminators)
        return location;
    return pg_location_of(pg_location_line(location), pg_discriminator_base(pg_location_discriminator(location)));
}

/* The inline stack of what is called from a place. */
static inline uint32_t pg_inline_stack_at(struct pg_frames *frames, struct pg_place place)
{
    return pg_trie_child(&frames->inline_stacks, place.callers, pg_frame_id(frames, place.name, place.location));
}

void pg_frames_deinit(struct pg_frames *frames);
