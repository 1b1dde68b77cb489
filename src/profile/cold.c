#include "profile/cold.h"

#include "profile/count_changes.h"

/* The node of the context's innermost frames, in a trie of its own. */
static struct pg_node *inner_context(struct pg_profile *profile, struct pg_node *root, const struct pg_node *node,
                                     uint64_t depth)
{
    bool outermost = depth <= 1 || !node->parent->parent;
    return pg_node_child(profile, outermost ? root : inner_context(profile, root, node->parent, depth - 1),
                         outermost ? 0 : node->site, node->name);
}

static void add_or_drop(struct pg_profile *profile, struct pg_node *to, const struct pg_node *from,
                        struct pg_cold_losses *losses)
{
    if (pg_node_add(profile, to, from))
        return;
    losses->conflicts++;
    pg_count_add(&losses->counts, pg_node_line_sum(from));
}

/* Adds the merged contexts to the profile, except new ones whose total is below `least`. */
static void restore_merged(struct pg_profile *profile, const struct pg_node *merged, struct pg_node *node,
                           uint64_t least, struct pg_cold_losses *losses)
{
    if (merged->has_samples && (merged->total >= least || node->has_samples))
        add_or_drop(profile, node, merged, losses);
    else
        pg_count_add(&losses->counts, pg_node_line_sum(merged));
    PG_EACH (child, &merged->children)
        restore_merged(profile, child->node, pg_node_child(profile, node, child->node->site, child->node->name), least,
                       losses);
}

struct trimming {
    uint64_t threshold;
    struct pg_cold_losses losses;
};

static bool drop_if_cold(struct pg_node *node, void *context)
{
    struct trimming *trimming = context;
    if (node->total >= trimming->threshold)
        return false;
    pg_count_add(&trimming->losses.counts, pg_tree_line_sum(node));
    return true;
}

struct pg_cold_losses pg_profile_reduce_cold_contexts(struct pg_profile *profile, const struct pg_cold_options *options)
{
    struct trimming trimming = {.threshold = options->threshold};
    struct pg_cold_losses *losses = &trimming.losses;
    if (!profile->kind.contexts && options->trim)
        pg_node_prune(profile, &profile->root, drop_if_cold, &trimming);
    if (!profile->kind.contexts || !(options->merge || options->trim))
        return *losses;
    PG_AUTO_FREE pg_nodes nodes = {0};
    struct pg_node merged = {0};
    pg_profile_nodes(profile, &nodes);
    PG_EACH (item, &nodes) {
        struct pg_node *node = *item;
        if (!node->has_samples || node->total >= options->threshold || (options->only_bases && node->parent->parent))
            continue;
        if (options->merge)
            add_or_drop(profile, inner_context(profile, &merged, node, options->kept_frames), node, losses);
        else
            pg_count_add(&losses->counts, pg_node_line_sum(node));
        pg_node_clear(node);
    }
    restore_merged(profile, &merged, &profile->root, options->trim ? options->threshold : 0, losses);
    return *losses;
}
