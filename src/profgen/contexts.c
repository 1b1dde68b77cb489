#include "profgen/contexts.h"

void pg_context_extend(struct pg_context_builder *builder, pg_u32s *outer, uint32_t inline_stack)
{
    size_t first = outer->count;
    pg_trie_path(&builder->frames->inline_stacks, inline_stack, outer);
    for (size_t i = first; i < outer->count; i++)
        outer->items[i] = builder->frames->all.items[outer->items[i]].base;
}

void pg_context_begin(struct pg_context_builder *builder)
{
    builder->stamp++;
    pg_vec_extend(&builder->outer_stamps, builder->frames->all.count);
    PG_EACH (frame, &builder->outer)
        builder->outer_stamps.items[*frame] = builder->stamp;
}

/* Successive contexts mostly begin alike, so the ids along the last one are kept. */
static uint32_t insert(struct pg_context_builder *builder, const pg_u32s *frames)
{
    size_t same = 0, limit = PG_MIN(frames->count, builder->last_frames.count);
    while (same < limit && frames->items[same] == builder->last_frames.items[same])
        same++;
    if (same < frames->count)
        builder->last_frames.count = builder->last_ids.count = same;
    for (size_t i = same; i < frames->count; i++) {
        uint32_t id = pg_trie_child(builder->contexts, i ? builder->last_ids.items[i - 1] : 0, frames->items[i]);
        pg_vec_push(&builder->last_frames, frames->items[i]);
        pg_vec_push(&builder->last_ids, id);
    }
    return frames->count ? builder->last_ids.items[frames->count - 1] : 0;
}

static uint32_t build(struct pg_context_builder *builder, uint32_t inline_stack)
{
    pg_u32s *frames = &builder->scratch;
    frames->count = 0;
    pg_vec_append(frames, builder->outer.items, builder->outer.count);
    pg_context_extend(builder, frames, inline_stack);
    size_t kept = 0;
    PG_EACH (frame, frames) {
        frames->items[kept] = *frame;
        kept = *frame == PG_FRAME_CUT ? 0 : kept + 1;
    }
    frames->count = kept;
    pg_context_shorten(frames, builder->limits);
    return insert(builder, frames);
}

static bool is_new_frame(const struct pg_context_builder *builder, uint32_t frame, uint32_t inline_stack)
{
    const struct pg_trie_node *nodes = builder->frames->inline_stacks.nodes.items;
    if (frame == PG_FRAME_CUT ||
        (frame < builder->outer_stamps.count && builder->outer_stamps.items[frame] == builder->stamp))
        return false;
    for (; inline_stack; inline_stack = nodes[inline_stack].parent)
        if (builder->frames->all.items[nodes[inline_stack].label].base == frame)
            return false;
    return true;
}

/* A frame that is nowhere else in the context takes part in no repeat, so it just extends its caller's context. */
static struct pg_known_context find(struct pg_context_builder *builder, uint32_t inline_stack)
{
    struct pg_known_context known = builder->known.items[inline_stack];
    if (known.stamp == builder->stamp)
        return known;
    known = (struct pg_known_context){builder->stamp, 0};
    if (inline_stack && builder->limits.depth < 0 && builder->outer.count < PG_MAX_DEPTH / 2) {
        struct pg_trie_node node = builder->frames->inline_stacks.nodes.items[inline_stack];
        uint32_t frame = builder->frames->all.items[node.label].base;
        if (is_new_frame(builder, frame, node.parent))
            known.id = pg_trie_child(builder->contexts, find(builder, node.parent).id, frame);
    }
    if (!known.id)
        known.id = build(builder, inline_stack);
    return builder->known.items[inline_stack] = known;
}

uint32_t pg_context_of(struct pg_context_builder *builder, uint32_t inline_stack)
{
    pg_vec_extend(&builder->known, inline_stack + (size_t)1);
    return find(builder, inline_stack).id;
}

void pg_context_builder_deinit(struct pg_context_builder *builder)
{
    free(builder->outer.items);
    free(builder->outer_stamps.items);
    free(builder->known.items);
    free(builder->scratch.items);
    free(builder->last_frames.items);
    free(builder->last_ids.items);
}

struct pg_node *pg_node_below(struct pg_node_map *map, uint32_t path, uint32_t name)
{
    struct pg_node *caller = &map->profile->root;
    pg_location site = 0;
    if (path && map->paths->nodes.items[path].label != PG_FRAME_CUT) {
        struct pg_trie_node last = map->paths->nodes.items[path];
        const struct pg_frame *frame = &map->frames->all.items[last.label];
        pg_vec_extend(&map->nodes, path + (size_t)1);
        if (!map->nodes.items[path])
            map->nodes.items[path] = pg_node_below(map, last.parent, frame->name);
        caller = map->nodes.items[path];
        site = map->inlinees ? pg_base_location(map->frames, frame->location) : frame->location;
    }
    struct pg_node *node = pg_node_child(map->profile, caller, site, name);
    node->has_samples |= map->inlinees;
    return node;
}
