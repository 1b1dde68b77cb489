#include "profgen/promotion.h"

void pg_promoter_init(struct pg_promoter *promoter, struct pg_profile *profile, const pg_nodes *nodes, size_t names)
{
    *promoter = (struct pg_promoter){.profile = profile};
    uint32_t *starts = promoter->starts = pg_alloc(names + 2, sizeof *starts);
    PG_AUTO_FREE uint32_t *name_of = pg_realloc(NULL, nodes->count, sizeof *name_of);
    for (size_t i = 0; i < nodes->count; i++)
        name_of[i] = nodes->items[i]->has_samples ? nodes->items[i]->name : 0;
    for (size_t i = 0; i < nodes->count; i++)
        starts[name_of[i] + 2]++;
    for (size_t i = 2; i < names + 2; i++)
        starts[i] += starts[i - 1];
    pg_vec_extend(&promoter->contexts, nodes->count);
    for (size_t i = 0; i < nodes->count; i++)
        promoter->contexts.items[starts[name_of[i] + 1]++] = nodes->items[i];
}

void pg_promoter_deinit(struct pg_promoter *promoter)
{
    free((void *)promoter->contexts.items);
    free(promoter->starts);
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
    for (size_t i = promoter->starts[name]; i < promoter->starts[name + 1]; i++) {
        struct pg_node *node = promoter->contexts.items[i];
        pg_nodes_prefetch(&promoter->contexts, i);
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
