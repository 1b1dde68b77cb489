#include "profile/outline.h"

#include "base/demangle.h"
#include "base/short_name.h"

struct sibling {
    pg_location site;
    uint32_t rank;
    const struct pg_node *node;
};

typedef PG_VEC(struct sibling) siblings;

static bool name_before(const uint32_t *a, const uint32_t *b, const struct pg_names *names)
{
    return pg_names_compare(names, *a, *b) < 0;
}

static bool sibling_before(const struct sibling *a, const struct sibling *b, const void *context)
{
    (void)context;
    return a->site != b->site ? a->site < b->site : a->rank < b->rank;
}

static bool target_before(const struct pg_call *a, const struct pg_call *b, const uint32_t *ranks)
{
    return a->count != b->count ? a->count > b->count : ranks[a->name] < ranks[b->name];
}

PG_DEFINE_SORT(sort_names, uint32_t, name_before)
PG_DEFINE_SORT(sort_siblings, struct sibling, sibling_before)
PG_DEFINE_SORT(sort_targets, struct pg_call, target_before)

void pg_sort_names(const struct pg_names *names, pg_u32s *ids)
{
    sort_names(ids->items, ids->count, names);
}

/* Marks the names in use at and below a node, and returns the levels that have any. Gives up beyond the limit. */
static unsigned mark_names(struct pg_outline *outline, const struct pg_node *node, unsigned depth)
{
    if (depth == PG_MAX_DEPTH)
        return 1;
    if (!node->has_samples && !outline->profile->kind.contexts)
        return 0;
    unsigned below = 0;
    PG_EACH (child, &node->children) {
        unsigned levels = mark_names(outline, child->node, depth + 1);
        below = PG_MAX(below, levels);
    }
    if (!node->has_samples && !below)
        return 0;
    outline->ranks.items[node->name] = 1;
    PG_EACH (call, &node->calls)
        outline->ranks.items[call->name] = 1;
    return below + 1;
}

static void rank_names(struct pg_outline *outline)
{
    for (uint32_t id = 0; id < outline->ranks.count; id++)
        if (outline->ranks.items[id])
            pg_vec_push(&outline->names, id);
    pg_sort_names(&outline->profile->names, &outline->names);
    for (uint32_t rank = 0; rank < outline->names.count; rank++)
        outline->ranks.items[outline->names.items[rank]] = rank;
}

static void list_children(struct pg_outline *outline, siblings *stack, const struct pg_node *parent, uint16_t depth)
{
    bool contexts = outline->profile->kind.contexts;
    size_t first = stack->count;
    PG_EACH (child, &parent->children)
        if (contexts || child->node->has_samples)
            pg_vec_push(stack,
                        (struct sibling){child->node->site, outline->ranks.items[child->node->name], child->node});
    if (stack->count - first > 1)
        sort_siblings(stack->items + first, stack->count - first, NULL);

    for (size_t i = first; i < stack->count; i++) {
        const struct pg_node *node = stack->items[i].node;
        size_t index = outline->entries.count;
        bool is_function = contexts ? node->has_samples : !depth;
        pg_vec_push(&outline->entries, (struct pg_outline_entry){node, 0, depth, is_function});
        if (is_function)
            pg_vec_push(&outline->functions, (struct pg_keyed){~node->total, index});
        list_children(outline, stack, node, (uint16_t)(depth + 1));
        outline->entries.items[index].end = (uint32_t)outline->entries.count;
        if (!node->has_samples && outline->entries.count == index + 1)
            outline->entries.count--;
    }
    stack->count = first;
}

struct pg_error *pg_outline_init(struct pg_outline *outline, const struct pg_profile *profile)
{
    *outline = (struct pg_outline){.profile = profile};
    pg_vec_extend(&outline->ranks, profile->names.all.count);
    PG_EACH (child, &profile->root.children)
        if (mark_names(outline, child->node, 0) > PG_MAX_DEPTH)
            return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_SHORTEN_CONTEXTS,
                                   "a context or inline chain from %s has more than %d frames",
                                   pg_names_text(&profile->names, child->node->name).data, PG_MAX_DEPTH);
    rank_names(outline);
    PG_AUTO_FREE siblings stack = {0};
    list_children(outline, &stack, &profile->root, 0);
    pg_sort_keyed(outline->functions.items, outline->functions.count);
    return NULL;
}

void pg_outline_deinit(struct pg_outline *outline)
{
    free(outline->names.items);
    free(outline->ranks.items);
    free(outline->entries.items);
    free(outline->functions.items);
    free(outline->targets.items);
}

uint32_t pg_outline_inlinee_count(const struct pg_outline *outline, const struct pg_outline_entry *entry)
{
    uint32_t count = 0;
    for (const struct pg_outline_entry *inlinee = entry; pg_next_inlinee(outline, entry, &inlinee);)
        count++;
    return count;
}

void pg_outline_take_targets(struct pg_outline *outline, const struct pg_node *node, pg_location location,
                             uint32_t *next_call)
{
    outline->targets.count = 0;
    for (; *next_call < node->calls.count && node->calls.items[*next_call].location == location; ++*next_call)
        pg_vec_push(&outline->targets, node->calls.items[*next_call]);
    if (outline->targets.count > 1)
        sort_targets(outline->targets.items, outline->targets.count, outline->ranks.items);
}

static void put_frames(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags,
                       size_t room)
{
    if (flags & PG_LABEL_CONTEXT && node->parent != &profile->root) {
        put_frames(out, profile, node->parent, flags, PG_LABEL_CALLER_ROOM);
        pg_vec_push(out, ':');
        pg_buffer_location(out, node->site);
        pg_buffer_text(out, " @ ");
    }
    struct pg_str name = pg_names_text(&profile->names, node->name);
    if (flags & PG_LABEL_SHORT)
        pg_demangle_to_fit(name, room, out);
    else if (flags & PG_LABEL_DEMANGLED)
        pg_demangle(name, out);
    else
        pg_buffer_put(out, name);
}

void pg_buffer_label(pg_buffer *out, const struct pg_profile *profile, const struct pg_node *node, unsigned flags)
{
    put_frames(out, profile, node, flags, PG_LABEL_ROOM);
}
