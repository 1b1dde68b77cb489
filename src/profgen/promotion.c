#include "profgen/promotion.h"

static void list_contexts(struct pg_promoter *promoter, struct pg_node *node, uint32_t depth)
{
    pg_node_prefetch_children(node);
    if (node->has_samples) {
        pg_vec_push(&promoter->order, (struct pg_keyed){pg_pack(node->name, depth), promoter->contexts.count});
        pg_vec_push(&promoter->contexts, node);
    }
    PG_EACH (child, &node->children)
        list_contexts(promoter, child->node, depth + 1);
}

void pg_promoter_init(struct pg_promoter *promoter, struct pg_profile *profile)
{
    *promoter = (struct pg_promoter){.profile = profile};
    list_contexts(promoter, &profile->root, 0);
    pg_sort_keyed(promoter->order.items, promoter->order.count);
}

void pg_promoter_deinit(struct pg_promoter *promoter)
{
    free((void *)promoter->contexts.items);
    free(promoter->order.items);
    pg_table_deinit(&promoter->moved);
    free((void *)promoter->heirs.items);
}

static void move_samples(struct pg_promoter *promoter, struct pg_node *from, struct pg_node *to)
{
    if (to->has_samples) {
        pg_node_add(promoter->profile, to, from);
        to->attributes |= from->attributes & PG_SHOULD_BE_INLINED;
        from->attributes |= PG_STATE_MERGED;
        return;
    }
    struct pg_node heir = *from;
    heir.parent = to->parent;
    heir.site = to->site;
    heir.children = to->children;
    *to = heir;
    pg_node_clear(from);
    pg_vec_push(&promoter->heirs, to);
    pg_table_put(&promoter->moved, (uintptr_t)from, 0, (uint32_t)promoter->heirs.count);
}

static void abandon_children(struct pg_node *node)
{
    PG_EACH (child, &node->children) {
        if (child->node->parent == node) {
            child->node->attributes |= PG_STATE_MERGED;
            abandon_children(child->node);
        }
    }
    node->children.count = 0;
}

/* Under recursion `from` lies below `to`, so that it can gain children, and samples, while it is being emptied.
 * llvm-profgen passes on only the children that sort after the one at hand, and its results depend on that. */
static void merge_trees(struct pg_promoter *promoter, struct pg_node *from, struct pg_node *to)
{
    pg_node_prefetch_children(from);
    if (from->has_samples)
        move_samples(promoter, from, to);
    for (size_t at = 0; at < from->children.count; at++) {
        struct pg_child child = from->children.items[at];
        struct pg_node *twin = pg_node_find(promoter->profile, to, child.node->site, child.node->name);
        if (!twin)
            pg_node_attach(promoter->profile, to, child.node->site, child.node);
        else if (twin != child.node)
            merge_trees(promoter, child.node, twin);
        while (at < from->children.count && from->children.items[at].node != child.node)
            at++;
    }
    abandon_children(from);
}

struct pg_node *pg_promote(struct pg_promoter *promoter, uint32_t name)
{
    struct pg_profile *profile = promoter->profile;
    struct pg_node *base = pg_node_find(profile, &profile->root, 0, name);
    const struct pg_keyed *order = promoter->order.items;
    size_t at;
    PG_PARTITION(at, promoter->order.count, order[at].key >> 32 < name);
    for (; at < promoter->order.count && order[at].key >> 32 == name; at++) {
        struct pg_node *node = promoter->contexts.items[order[at].value];
        __builtin_prefetch(promoter->contexts.items[order[PG_MIN(at + 8, promoter->order.count - 1)].value]);
        for (uint32_t heir; node && !node->has_samples;) {
            heir = pg_table_get(&promoter->moved, (uintptr_t)node, 0);
            node = heir ? promoter->heirs.items[heir - 1] : NULL;
        }
        if (!node || node == base || node->attributes & (PG_STATE_INLINED | PG_STATE_MERGED))
            continue;
        if (base)
            merge_trees(promoter, node, base);
        if (pg_node_find(profile, node->parent, node->site, name) == node)
            pg_node_detach(profile, node);
        if (!base)
            pg_node_attach(profile, &profile->root, 0, base = node);
    }
    return base && base->has_samples ? base : NULL;
}
