#include "profile/profile.h"

#include "base/sort.h"

void *pg_list_grow(struct pg_profile *profile, const void *items, uint32_t *capacity, uint32_t wanted, size_t size)
{
    uint32_t grown = PG_MAX(2 * *capacity, wanted);
    void *moved = pg_arena_alloc(&profile->arena, grown * size);
    if (*capacity)
        memcpy(moved, items, *capacity * size);
    *capacity = grown;
    return moved;
}

#define LIST_INSERT(profile, list, at, ...)                                                                            \
    do {                                                                                                               \
        if ((list)->count == (list)->capacity)                                                                         \
            (list)->items = pg_list_grow(profile, (list)->items, &(list)->capacity, 2, sizeof *(list)->items);         \
        if ((at) < (list)->count)                                                                                      \
            memmove((list)->items + (at) + 1, (list)->items + (at), ((list)->count - (at)) * sizeof *(list)->items);   \
        (list)->items[at] = (__VA_ARGS__);                                                                             \
        (list)->count++;                                                                                               \
    } while (0)

void pg_profile_deinit(struct pg_profile *profile)
{
    pg_names_deinit(&profile->names);
    free(profile->symbols.items);
    pg_gcc_details_deinit(&profile->gcc);
    pg_vtable_counts_deinit(&profile->vtables);
    free((void *)profile->top_by_name.items);
    pg_arena_deinit(&profile->arena);
    *profile = (struct pg_profile){0};
}

void pg_profile_swap(struct pg_profile *a, struct pg_profile *b)
{
    struct pg_profile first = *a;
    *a = *b;
    *b = first;
    PG_EACH (child, &a->root.children)
        child->node->parent = &a->root;
    PG_EACH (child, &b->root.children)
        child->node->parent = &b->root;
}

uint64_t pg_child_order(struct pg_profile *profile, pg_location site, uint32_t name)
{
    return pg_names_guid(&profile->names, name) + 33 * pg_pack(pg_location_discriminator(site), pg_location_line(site));
}

PG_DEFINE_SORT_BY(sort_children, struct pg_child, a->order < b->order)

void pg_profile_sort_top(struct pg_profile *profile)
{
    PG_EACH (child, &profile->root.children)
        child->order = pg_child_order(profile, 0, child->node->name);
    sort_children(profile->root.children.items, profile->root.children.count);
}

static size_t child_from(const struct pg_node *node, uint64_t order)
{
    size_t at;
    PG_PARTITION(at, node->children.count, node->children.items[at].order < order);
    return at;
}

struct pg_node *pg_node_find(struct pg_profile *profile, const struct pg_node *node, pg_location site, uint32_t name)
{
    if (node == &profile->root)
        return name < profile->top_by_name.count ? profile->top_by_name.items[name] : NULL;
    uint64_t order = pg_child_order(profile, site, name);
    const struct pg_child *children = node->children.items;
    for (size_t at = child_from(node, order); at < node->children.count && children[at].order == order; at++)
        if (children[at].node->name == name && children[at].node->site == site)
            return children[at].node;
    return NULL;
}

void pg_node_attach(struct pg_profile *profile, struct pg_node *parent, pg_location site, struct pg_node *node)
{
    bool top = parent == &profile->root;
    if (top) {
        pg_vec_extend(&profile->top_by_name, node->name + (size_t)1);
        profile->top_by_name.items[node->name] = node;
    }
    uint64_t order = top ? 0 : pg_child_order(profile, site, node->name);
    size_t at = top ? parent->children.count : child_from(parent, order);
    LIST_INSERT(profile, &parent->children, at, (struct pg_child){order, node});
    node->parent = parent;
    node->site = top ? 0 : site;
}

struct pg_node *pg_node_child(struct pg_profile *profile, struct pg_node *node, pg_location site, uint32_t name)
{
    struct pg_node *child = pg_node_find(profile, node, site, name);
    if (!child) {
        child = pg_arena_alloc(&profile->arena, sizeof *child);
        child->name = name;
        pg_node_attach(profile, node, site, child);
    }
    return child;
}

static void orphan(struct pg_profile *profile, struct pg_node *node)
{
    if (node->parent == &profile->root)
        profile->top_by_name.items[node->name] = NULL;
    node->parent = NULL;
}

void pg_node_prune(struct pg_profile *profile, struct pg_node *node, pg_node_test *unwanted, void *context)
{
    uint32_t kept = 0;
    PG_EACH (child, &node->children) {
        if (unwanted(child->node, context))
            orphan(profile, child->node);
        else
            node->children.items[kept++] = *child;
    }
    node->children.count = kept;
}

static size_t line_from(const struct pg_node *node, pg_location location)
{
    size_t at = node->lines.count;
    if (at && pg_vec_last(&node->lines).location == location)
        return at - 1;
    if (at && pg_vec_last(&node->lines).location > location)
        PG_PARTITION(at, node->lines.count, node->lines.items[at].location < location);
    return at;
}

static size_t call_from(const struct pg_node *node, pg_location location, uint32_t name)
{
    const struct pg_call *calls = node->calls.items;
    size_t at = node->calls.count;
    if (!at || calls[at - 1].location < location)
        return at;
    PG_PARTITION(at, node->calls.count,
                 (calls[at].location < location) | ((calls[at].location == location) & (calls[at].name < name)));
    return at;
}

void pg_node_reserve_lines(struct pg_profile *profile, struct pg_node *node, uint32_t count)
{
    pg_list_reserve(profile, &node->lines, count);
}

static size_t add_line(struct pg_profile *profile, struct pg_node *node, pg_location location)
{
    size_t at = line_from(node, location);
    if (at == node->lines.count || node->lines.items[at].location != location)
        LIST_INSERT(profile, &node->lines, at, (struct pg_line){location, 0});
    return at;
}

uint64_t *pg_node_line(struct pg_profile *profile, struct pg_node *node, pg_location location)
{
    size_t at = add_line(profile, node, location);
    return &node->lines.items[at].count;
}

uint64_t *pg_node_call(struct pg_profile *profile, struct pg_node *node, pg_location location, uint32_t name)
{
    size_t at = call_from(node, location, name);
    if (at == node->calls.count || node->calls.items[at].location != location || node->calls.items[at].name != name) {
        pg_node_line(profile, node, location);
        LIST_INSERT(profile, &node->calls, at, (struct pg_call){location, 0, name});
    }
    return &node->calls.items[at].count;
}

struct pg_line *pg_node_find_line(const struct pg_node *node, pg_location location)
{
    size_t at = line_from(node, location);
    return at < node->lines.count && node->lines.items[at].location == location ? &node->lines.items[at] : NULL;
}

struct pg_call *pg_node_find_call(const struct pg_node *node, pg_location location, uint32_t name)
{
    size_t at = call_from(node, location, name);
    struct pg_call *call = at < node->calls.count ? &node->calls.items[at] : NULL;
    return call && call->location == location && call->name == name ? call : NULL;
}

bool pg_node_add_lines(struct pg_profile *profile, struct pg_node *to, const struct pg_node *from, uint64_t weight)
{
    to->has_samples = true;
    if (to->checksum && to->checksum != from->checksum)
        return false;
    to->checksum = from->checksum;
    pg_count_add(&to->total, pg_count_times(from->total, weight));
    pg_count_add(&to->head, pg_count_times(from->head, weight));
    pg_node_reserve_lines(profile, to, from->lines.count);
    size_t next = 0;
    PG_EACH (line, &from->lines) {
        if (next == to->lines.count || to->lines.items[next].location != line->location)
            next = add_line(profile, to, line->location);
        pg_count_add(&to->lines.items[next++].count, pg_count_times(line->count, weight));
    }
    return true;
}

bool pg_node_add(struct pg_profile *profile, struct pg_node *to, const struct pg_node *from)
{
    if (!pg_node_add_lines(profile, to, from, 1))
        return false;
    PG_EACH (call, &from->calls)
        pg_count_add(pg_node_call(profile, to, call->location, call->name), call->count);
    return true;
}

void pg_node_clear(struct pg_node *node)
{
    *node =
        (struct pg_node){.parent = node->parent, .site = node->site, .name = node->name, .children = node->children};
}

uint64_t pg_node_entry_count(const struct pg_profile *profile, const struct pg_node *node)
{
    if (profile->kind.contexts && node->head)
        return node->head;
    size_t inlinees = profile->kind.contexts ? 0 : node->children.count;
    pg_location first = UINT64_MAX;
    for (size_t i = 0; i < inlinees; i++)
        first = PG_MIN(first, node->children.items[i].node->site);
    uint64_t count = 0;
    if (node->lines.count && (!inlinees || node->lines.items[0].location < first))
        count = node->lines.items[0].count;
    else if (inlinees)
        PG_EACH (child, &node->children)
            if (child->node->site == first)
                pg_count_add(&count, pg_node_entry_count(profile, child->node));
    return count ? count : node->total > 0;
}

void pg_profile_nodes(struct pg_profile *profile, pg_nodes *ret)
{
    pg_profile_sort_top(profile);
    size_t next = ret->count;
    for (const struct pg_node *node = &profile->root; node; node = next < ret->count ? ret->items[next++] : NULL)
        PG_EACH (child, &node->children)
            pg_vec_push(ret, child->node);
}
