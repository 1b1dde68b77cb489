/* Contexts of named frames: the frames of the calls on a stack, then an inline stack, shortened. */
#pragma once

#include "counters/frames.h"
#include "profgen/recursion.h"
#include "profile/profile.h"

struct pg_known_context {
    uint32_t stamp, id;
};

struct pg_context_builder {
    struct pg_frames *frames;
    struct pg_trie *contexts;
    struct pg_context_limits limits;
    pg_u32s outer;
    uint32_t stamp;
    pg_u32s outer_stamps;                  /* by frame */
    PG_VEC(struct pg_known_context) known; /* by inline stack */
    pg_u32s scratch, last_frames, last_ids;
};

/* Appends an inline stack to `outer`, in frames with base discriminators. */
void pg_context_extend(struct pg_context_builder *builder, pg_u32s *outer, uint32_t inline_stack);

/* Call it after changing `outer`. */
void pg_context_begin(struct pg_context_builder *builder);

/* The id in `contexts` of the outer frames followed by an inline stack. */
uint32_t pg_context_of(struct pg_context_builder *builder, uint32_t inline_stack);

void pg_context_builder_deinit(struct pg_context_builder *builder);

/* The nodes of a profile for the paths of a trie of frames. */
struct pg_node_map {
    struct pg_profile *profile;
    const struct pg_frames *frames;
    const struct pg_trie *paths;
    bool inlinees; /* the paths are inline stacks: discriminators are decoded, and every node has samples */
    pg_nodes nodes;
};

/* The node of a function called from the path's last frame. */
struct pg_node *pg_node_below(struct pg_node_map *map, uint32_t path, uint32_t name);
