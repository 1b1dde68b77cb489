#include "profile/layout.h"

#include "base/sort.h"

/* Empties the top level, and returns a node that holds what was there. */
static struct pg_node take_top(struct pg_profile *profile)
{
    pg_profile_sort_top(profile);
    struct pg_node top = profile->root;
    profile->root = (struct pg_node){0};
    profile->top_by_name.count = 0;
    return top;
}

/* The first node to arrive decides the attributes. */
static bool add_node(struct pg_profile *profile, struct pg_node *to, const struct pg_node *from)
{
    if (!to->has_samples)
        to->attributes = from->attributes;
    return pg_node_add(profile, to, from);
}

static void copy_tree(struct pg_profile *profile, struct pg_node *parent, const struct pg_node *node)
{
    struct pg_node *copy = pg_node_child(profile, parent, node->site, node->name);
    if (add_node(profile, copy, node))
        PG_EACH (child, &node->children)
            copy_tree(profile, copy, child->node);
}

static void move_tree(struct pg_profile *profile, struct pg_node *parent, struct pg_node *node)
{
    struct pg_node *existing = pg_node_find(profile, parent, node->site, node->name);
    if (!existing)
        pg_node_attach(profile, parent, node->site, node);
    else if (add_node(profile, existing, node))
        PG_EACH (child, &node->children)
            move_tree(profile, existing, child->node);
}

/* Returns what it removed from the caller's line. */
static uint64_t replace_call(struct pg_node *caller, const struct pg_node *callee)
{
    pg_count_add(&caller->total, callee->total);
    struct pg_line *line = pg_node_find_line(caller, callee->site);
    if (!line)
        return 0;
    const struct pg_call *call = pg_node_find_call(caller, callee->site, callee->name);
    uint64_t removed = call ? PG_MIN(call->count, line->count) : 0;
    if (call) {
        line->count -= removed;
        caller->total -= PG_MIN(removed, caller->total);
        pg_node_remove_call(caller, call);
    }
    if (!line->count)
        pg_node_remove_line(caller, line);
    return removed;
}

static uint64_t nest_children(struct pg_profile *profile, struct pg_node *node, bool duplicate_into_base)
{
    uint64_t removed = 0;
    uint32_t kept = 0;
    PG_EACH (child, &node->children) {
        struct pg_node *callee = child->node;
        pg_count_add(&removed, nest_children(profile, callee, duplicate_into_base));
        if (!callee->has_samples)
            continue;
        if (!node->has_samples) {
            move_tree(profile, &profile->root, callee);
            continue;
        }
        node->children.items[kept++] = *child;
        pg_count_add(&removed, replace_call(node, callee));
        if (duplicate_into_base) {
            copy_tree(profile, &profile->root, callee);
            callee->attributes |= PG_DUPLICATED_INTO_BASE;
        }
    }
    node->children.count = kept;
    return removed;
}

uint64_t pg_profile_nest(struct pg_profile *profile, bool duplicate_into_base)
{
    struct pg_node top = take_top(profile);
    profile->kind.contexts = false;
    return nest_children(profile, &top, duplicate_into_base);
}

static void flatten_context(struct pg_profile *profile, struct pg_node *node)
{
    if (node->has_samples)
        pg_node_add(profile, pg_node_child(profile, &profile->root, 0, node->name), node);
    PG_EACH (child, &node->children)
        flatten_context(profile, child->node);
}

static bool inlinee_before(const struct pg_child *a, const struct pg_child *b, const struct pg_names *names)
{
    if (a->node->site != b->node->site)
        return a->node->site < b->node->site;
    return pg_names_compare(names, a->node->name, b->node->name) < 0;
}

PG_DEFINE_SORT(sort_inlinees, struct pg_child, inlinee_before)

static void flatten_inlinees(struct pg_profile *profile, struct pg_node *node)
{
    /* The total stops at 0, so it depends on the order. */
    sort_inlinees(node->children.items, node->children.count, &profile->names);
    struct pg_node *flat = pg_node_child(profile, &profile->root, 0, node->name), own = *node;
    PG_EACH (child, &node->children) {
        const struct pg_node *callee = child->node;
        uint64_t entries = pg_node_entry_count(profile, callee);
        pg_count_add(pg_node_line(profile, flat, callee->site), entries);
        pg_count_add(pg_node_call(profile, flat, callee->site, callee->name), entries);
        own.total -= PG_MIN(callee->total, own.total);
        pg_count_add(&own.total, entries);
    }
    if (flat->checksum)
        own.checksum = flat->checksum;
    add_node(profile, flat, &own);
    flat->head = pg_node_entry_count(profile, flat);
    PG_EACH (child, &node->children)
        flatten_inlinees(profile, child->node);
}

void pg_profile_flatten(struct pg_profile *profile)
{
    struct pg_node top = take_top(profile);
    PG_EACH (child, &top.children)
        (profile->kind.contexts ? flatten_context : flatten_inlinees)(profile, child->node);
    profile->kind.contexts = false;
}
