#include "profile/cold.h"

/* The node of the context's innermost frames, in a trie of its own. */
static struct pg_node *inner_context(struct pg_profile *profile, struct pg_node *root, const struct pg_node *node,
                                     uint64_t depth)
{
    bool outermost = depth <= 1 || !node->parent->parent;
    return pg_node_child(profile, outermost ? root : inner_context(profile, root, node->parent, depth - 1),
                         outermost ? 0 : node->site, node->name);
}

/* Adds the merged contexts to the profile, except new ones whose total is below `least`. Returns the conflicts. */
static uint64_t restore_merged(struct pg_profile *profile, const struct pg_node *merged, struct pg_node *node,
                               uint64_t least)
{
    uint64_t conflicts = 0;
    if (merged->has_samples && (merged->total >= least || node->has_samples))
        conflicts += !pg_node_add(profile, node, merged);
    PG_EACH (child, &merged->children)
        conflicts += restore_merged(profile, child->node,
                                    pg_node_child(profile, node, child->node->site, child->node->name), least);
    return conflicts;
}

static bool is_cold(struct pg_node *node, void *threshold)
{
    return node->total < *(uint64_t *)threshold;
}

uint64_t pg_profile_reduce_cold_contexts(struct pg_profile *profile, const struct pg_cold_options *options)
{
    if (!profile->kind.contexts && options->trim)
        pg_node_prune(profile, &profile->root, is_cold, &(uint64_t){options->threshold});
    if (!profile->kind.contexts || !(options->merge || options->trim))
        return 0;
    PG_AUTO_FREE pg_nodes nodes = {0};
    struct pg_node merged = {0};
    uint64_t conflicts = 0;
    pg_profile_nodes(profile, &nodes);
    PG_EACH (item, &nodes) {
        struct pg_node *node = *item;
        if (!node->has_samples || node->total >= options->threshold || (options->only_bases && node->parent->parent))
            continue;
        if (options->merge)
            conflicts += !pg_node_add(profile, inner_context(profile, &merged, node, options->kept_frames), node);
        pg_node_clear(node);
    }
    return conflicts + restore_merged(profile, &merged, &profile->root, options->trim ? options->threshold : 0);
}
