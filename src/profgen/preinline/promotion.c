#include "profgen/preinline/promotion.h"

#include "base/assert.h"

enum { PREFETCH_DISTANCE = 4 };

/* Nothing ever writes to it. */
static struct pg_node placeholder;

/* A node that has given up its samples has no lines, so the pointer to them is free to hold the node that took them. */
static void note_moved(struct pg_node *from, struct pg_node *to)
{
    pg_node_clear(from);
    from->lines.items = (struct pg_line *)to;
}

static struct pg_node *follow_moves(struct pg_node *node)
{
    while (!node->has_samples) {
        PG_ASSERT(node->lines.items && !node->lines.capacity);
        node = (struct pg_node *)node->lines.items;
    }
    return node;
}

void pg_retire_node(struct pg_node *node, struct pg_count_changes *changes)
{
    if (!node->has_samples || node->attributes & PG_STATE_RETIRED)
        return;
    pg_count_add(&changes->dropped, pg_node_line_sum(node));
    node->attributes |= PG_STATE_RETIRED;
}

/* Under recursion, a node can be added to one that is retired, and a retired one can be added again. */
static void move_samples(struct pg_promoter *promoter, struct pg_node *from, struct pg_node *to)
{
    if (to->has_samples) {
        if (!pg_node_add(promoter->part, to, from) || to->attributes & PG_STATE_RETIRED)
            pg_retire_node(from, &promoter->changes);
        else if (from->attributes & PG_STATE_RETIRED)
            pg_count_add(&promoter->changes.repeated, pg_node_line_sum(from));
        to->attributes |= from->attributes & PG_SHOULD_BE_INLINED;
        from->attributes |= PG_STATE_MERGED | PG_STATE_RETIRED;
        return;
    }
    struct pg_node moved = *from;
    moved.parent = to->parent;
    moved.site = to->site;
    moved.children = to->children;
    *to = moved;
    note_moved(from, to);
}

static size_t first_with_order(const struct pg_node *parent, uint64_t order)
{
    size_t at;
    PG_PARTITION(at, parent->children.count, parent->children.items[at].order < order);
    return at;
}

/* What has found no new parent is lost, as it is in llvm-profgen. */
static void abandon_children(struct pg_node *node, struct pg_count_changes *changes)
{
    PG_EACH (child, &node->children) {
        if (child->node->parent == node) {
            child->node->attributes |= PG_STATE_MERGED;
            pg_retire_node(child->node, changes);
            abandon_children(child->node, changes);
        }
    }
    node->children.count = 0;
}

/* Like pg_node_find, for a child whose order is known. */
static struct pg_node *find_twin(const struct pg_node *parent, struct pg_child child)
{
    const struct pg_child *children = parent->children.items;
    for (size_t at = first_with_order(parent, child.order);
         at < parent->children.count && children[at].order == child.order; at++)
        if (children[at].node->name == child.node->name && children[at].node->site == child.node->site)
            return children[at].node;
    return NULL;
}

/* Under recursion `from` lies below `to`, so that it can gain children, and samples, while it is being emptied.
 * llvm-profgen passes on only the children that sort after the one at hand, and its results depend on that. */
static void merge_trees(struct pg_promoter *promoter, struct pg_node *from, struct pg_node *to)
{
    PG_ASSERT(from != to && from->name == to->name);
    pg_node_prefetch_children(from);
    if (from->has_samples)
        move_samples(promoter, from, to);
    for (size_t at = 0; at < from->children.count; at++) {
        struct pg_node *child = from->children.items[at].node;
        if (child == &placeholder)
            continue;
        struct pg_node *twin = find_twin(to, from->children.items[at]);
        if (!twin)
            pg_node_attach(promoter->part, to, child->site, child);
        else if (twin != child)
            merge_trees(promoter, child, twin);
        while (at < from->children.count && from->children.items[at].node != child)
            at++;
    }
    abandon_children(from, &promoter->changes);
}

/* Reads no entry of the parent's but those that have the node's order, since other threads may replace the others. */
static void leave_parent(struct pg_profile *part, struct pg_node *node)
{
    struct pg_node *parent = node->parent;
    if (!parent)
        return;
    struct pg_child *children = parent->children.items;
    uint64_t order = pg_child_order(part, node->site, node->name);
    for (size_t at = first_with_order(parent, order); at < parent->children.count && children[at].order == order;
         at++) {
        if (children[at].node == node) {
            children[at].node = &placeholder;
            node->parent = NULL;
        }
    }
}

/* A function's contexts lie all over the memory. Fetch first a later one's node, and then what that points to. */
static void prefetch_after(const struct pg_context_list *list, struct pg_group contexts, size_t index)
{
    size_t near = index + PREFETCH_DISTANCE, middle = near + PREFETCH_DISTANCE, far = middle + PREFETCH_DISTANCE;
    if (far < contexts.count)
        __builtin_prefetch(&list->nodes[contexts.items[far]]);
    if (middle < contexts.count) {
        __builtin_prefetch(list->nodes[contexts.items[middle]]);
        __builtin_prefetch(&list->nodes[contexts.items[middle]]->children);
    }
    if (near < contexts.count)
        __builtin_prefetch(list->nodes[contexts.items[near]]->lines.items);
}

struct pg_node *pg_promote(struct pg_profile *profile, struct pg_promoter *promoter, const struct pg_context_list *list,
                           const struct pg_context_survey *survey, uint32_t name)
{
    struct pg_node *base = pg_node_find(profile, &profile->root, 0, name);
    struct pg_group contexts = pg_group_of(&survey->by_name, name);
    for (size_t i = 0; i < contexts.count; i++) {
        prefetch_after(list, contexts, i);
        struct pg_node *node = follow_moves(list->nodes[contexts.items[i]]);
        if (node == base || node->attributes & (PG_STATE_INLINED | PG_STATE_MERGED))
            continue;
        if (base) {
            merge_trees(promoter, node, base);
            pg_retire_node(node, &promoter->changes);
        }
        leave_parent(promoter->part, node);
        if (!base) {
            base = node;
            base->parent = &profile->root;
            base->site = 0;
        }
    }
    return base;
}

void pg_remove_placeholders(struct pg_node *node)
{
    PG_KEEP_IF(child, &node->children, child->node != &placeholder);
}
