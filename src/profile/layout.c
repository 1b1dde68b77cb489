#include "profile/layout.h"

#include "base/sort.h"
#include "base/threads.h"

enum { TREES_PER_TASK = 32 };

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

typedef PG_VEC(bool) removal_marks;

/* `marks` has one for each line, and then one for each call. A line takes its calls with it. */
static void remove_marked(struct pg_node *node, const bool *marks)
{
    const bool *call_marks = marks + node->lines.count;
    uint32_t lines = 0, calls = 0, call = 0;
    for (uint32_t line = 0; line < node->lines.count; line++) {
        for (; call < node->calls.count && node->calls.items[call].location == node->lines.items[line].location; call++)
            if (!marks[line] && !call_marks[call])
                node->calls.items[calls++] = node->calls.items[call];
        if (!marks[line])
            node->lines.items[lines++] = node->lines.items[line];
    }
    node->lines.count = lines;
    node->calls.count = calls;
}

/* Lets each child stand in for the call of it, and drops a line that has no other count. Returns the sum that it took
 * from the lines. Removing all at the end keeps the time linear. */
static uint64_t replace_calls(struct pg_node *caller, removal_marks *marks)
{
    uint64_t sum = 0;
    marks->count = 0;
    pg_vec_extend(marks, (size_t)caller->lines.count + caller->calls.count);
    PG_EACH (child, &caller->children) {
        const struct pg_node *callee = child->node;
        pg_count_add(&caller->total, callee->total);
        struct pg_line *line = pg_node_find_line(caller, callee->site);
        if (!line)
            continue;
        const struct pg_call *call = pg_node_find_call(caller, callee->site, callee->name);
        if (call) {
            uint64_t removed = PG_MIN(call->count, line->count);
            line->count -= removed;
            caller->total -= PG_MIN(removed, caller->total);
            pg_count_add(&sum, removed);
            marks->items[caller->lines.count + (call - caller->calls.items)] = true;
        }
        marks->items[line - caller->lines.items] = !line->count;
    }
    remove_marked(caller, marks->items);
    return sum;
}

/* What nesting one slice of the top level leaves to be done in order, because it changes the new top level. */
struct nested_slice {
    uint64_t removed;
    pg_nodes for_top; /* those that still have a parent are to be copied there, and the others moved */
};

struct nesting {
    struct pg_node top;
    bool duplicate_into_base;
    PG_VEC(struct nested_slice) slices;
};

/* Nests all that lies below a child of `caller`. Returns whether that child becomes an inlinee. */
static bool nest_tree(const struct nesting *nesting, struct nested_slice *slice, struct pg_node *caller,
                      struct pg_node *node, removal_marks *marks)
{
    uint32_t kept = 0;
    pg_node_prefetch_children(node);
    PG_EACH (child, &node->children)
        if (nest_tree(nesting, slice, node, child->node, marks))
            node->children.items[kept++] = *child;
    node->children.count = kept;
    if (!node->has_samples)
        return false;
    if (kept)
        pg_count_add(&slice->removed, replace_calls(node, marks));
    if (!caller->has_samples)
        node->parent = NULL;
    if (!caller->has_samples || nesting->duplicate_into_base)
        pg_vec_push(&slice->for_top, node);
    return caller->has_samples;
}

static void nest_slice(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    struct nesting *nesting = context;
    PG_AUTO_FREE removal_marks marks = {0};
    for (size_t i = first; i < end; i++)
        nest_tree(nesting, &nesting->slices.items[first / TREES_PER_TASK], &nesting->top,
                  nesting->top.children.items[i].node, &marks);
}

static void nesting_deinit(struct nesting *nesting)
{
    PG_EACH (slice, &nesting->slices)
        free((void *)slice->for_top.items);
    free(nesting->slices.items);
}

struct pg_count_changes pg_profile_nest(struct pg_profile *profile, bool duplicate_into_base, unsigned threads)
{
    PG_CLEANUP(nesting_deinit) struct nesting nesting = {take_top(profile), duplicate_into_base, {0}};
    profile->kind.contexts = false;
    pg_vec_extend(&nesting.slices, nesting.top.children.count / TREES_PER_TASK + 1);
    pg_for_slices(threads, nesting.top.children.count, TREES_PER_TASK, nest_slice, &nesting);
    struct pg_count_changes changes = {0};
    PG_EACH (slice, &nesting.slices) {
        pg_count_add(&changes.dropped, slice->removed);
        PG_EACH (node, &slice->for_top) {
            if (!(*node)->parent) {
                move_tree(profile, &profile->root, *node);
            } else {
                pg_count_add(&changes.repeated, pg_tree_line_sum(*node));
                copy_tree(profile, &profile->root, *node);
                (*node)->attributes |= PG_DUPLICATED_INTO_BASE;
            }
        }
    }
    return changes;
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
    pg_vtable_count_list vtables = pg_vtable_counts_of(&profile->vtables, node);
    PG_EACH (vtable, &vtables)
        pg_vtable_counts_add(&profile->vtables, flat, *vtable);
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
