#include "profile/builder.h"

enum { LONG_LIST = 512 };

/* The bits of a value in node_state. */
enum { IS_UNSORTED = 1, CHILDREN_ARE_INDEXED = 2 };

static uint32_t state_of(const struct pg_builder *builder, const struct pg_node *node)
{
    return pg_table_get(&builder->node_state, (uintptr_t)node, 0);
}

static void mark_unsorted(struct pg_builder *builder, struct pg_node *node)
{
    if (state_of(builder, node))
        return;
    pg_vec_push(&builder->unsorted, node);
    pg_table_put(&builder->node_state, (uintptr_t)node, 0, IS_UNSORTED);
}

/* Returns NULL if the index lacks the child. *key and *attempt are then the free place for it. */
static struct pg_node *find_indexed(const struct pg_builder *builder, const struct pg_node *parent, pg_location site,
                                    uint32_t name, uint64_t *key, uint32_t *attempt)
{
    const uint64_t identity[] = {(uintptr_t)parent, site, name};
    *key = pg_str_hash((struct pg_str){(const char *)identity, sizeof identity});
    uint32_t index;
    for (*attempt = 0; pg_table_find_index(&builder->child_index, *key, *attempt, &index); ++*attempt) {
        struct pg_node *child = builder->children.items[index];
        if (child->parent == parent && child->site == site && child->name == name)
            return child;
    }
    return NULL;
}

static void add_to_index(struct pg_builder *builder, struct pg_node *child)
{
    uint64_t key;
    uint32_t attempt;
    find_indexed(builder, child->parent, child->site, child->name, &key, &attempt);
    pg_vec_push(&builder->children, child);
    pg_table_put_index(&builder->child_index, key, attempt, builder->children.count - 1);
}

struct pg_node *pg_builder_child(struct pg_builder *builder, struct pg_node *parent, pg_location site, uint32_t name)
{
    struct pg_profile *profile = builder->profile;
    if (parent->children.count < LONG_LIST || parent == &profile->root)
        return pg_node_child(profile, parent, site, name);
    if (!(state_of(builder, parent) & CHILDREN_ARE_INDEXED)) {
        mark_unsorted(builder, parent);
        PG_EACH (child, &parent->children)
            add_to_index(builder, child->node);
        pg_table_put(&builder->node_state, (uintptr_t)parent, 0, IS_UNSORTED | CHILDREN_ARE_INDEXED);
    }
    struct pg_node *child = find_indexed(builder, parent, site, name, &(uint64_t){0}, &(uint32_t){0});
    if (child)
        return child;
    child = pg_arena_alloc(&profile->arena, sizeof *child);
    *child = (struct pg_node){.parent = parent, .site = site, .name = name};
    pg_list_reserve(profile, &parent->children, parent->children.count + 1);
    parent->children.items[parent->children.count++] = (struct pg_child){pg_child_order(profile, site, name), child};
    add_to_index(builder, child);
    return child;
}

/* The sorts below use qsort because it cannot run out of memory. */
static int compare_lines(const void *left, const void *right)
{
    const struct pg_line *a = left, *b = right;
    return PG_COMPARE(a->location, b->location);
}

static int compare_calls(const void *left, const void *right)
{
    const struct pg_call *a = left, *b = right;
    return a->location != b->location ? PG_COMPARE(a->location, b->location) : PG_COMPARE(a->name, b->name);
}

static int compare_children(const void *left, const void *right)
{
    const struct pg_child *a = left, *b = right;
    return a->order != b->order ? PG_COMPARE(a->order, b->order) : PG_COMPARE(a->node->name, b->node->name);
}

/* Sorts a list of lines or calls, and adds up the counts of equal items. */
#define SORT_AND_SUM(list, compare)                                                                                    \
    do {                                                                                                               \
        if ((list)->count < 2)                                                                                         \
            break;                                                                                                     \
        qsort((list)->items, (list)->count, sizeof *(list)->items, compare);                                           \
        uint32_t last = 0;                                                                                             \
        for (uint32_t next = 1; next < (list)->count; next++) {                                                        \
            if (compare(&(list)->items[last], &(list)->items[next]) == 0)                                              \
                pg_count_add(&(list)->items[last].count, (list)->items[next].count);                                   \
            else                                                                                                       \
                (list)->items[++last] = (list)->items[next];                                                           \
        }                                                                                                              \
        (list)->count = last + 1;                                                                                      \
    } while (0)

static void sort_lines(struct pg_node *node)
{
    SORT_AND_SUM(&node->lines, compare_lines);
}

static void sort_calls(struct pg_node *node)
{
    SORT_AND_SUM(&node->calls, compare_calls);
}

/* A full list is summed before it grows, so that its size follows the distinct items and not the additions. Leaving
 * it a third empty keeps the sorts rare. */
void pg_builder_add_line(struct pg_builder *builder, struct pg_node *node, pg_location location, uint64_t count)
{
    if (node->lines.count < LONG_LIST) {
        pg_count_add(pg_node_line(builder->profile, node, location), count);
        return;
    }
    mark_unsorted(builder, node);
    if (node->lines.count == node->lines.capacity) {
        sort_lines(node);
        pg_list_reserve(builder->profile, &node->lines, node->lines.count + node->lines.count / 2);
    }
    node->lines.items[node->lines.count++] = (struct pg_line){location, count};
}

void pg_builder_add_call(struct pg_builder *builder, struct pg_node *node, pg_location location, uint32_t name,
                         uint64_t count)
{
    if (node->calls.count < LONG_LIST && node->lines.count < LONG_LIST) {
        pg_count_add(pg_node_call(builder->profile, node, location, name), count);
        return;
    }
    mark_unsorted(builder, node);
    if (node->calls.count == node->calls.capacity) {
        sort_calls(node);
        pg_list_reserve(builder->profile, &node->calls, node->calls.count + node->calls.count / 2 + 1);
    }
    node->calls.items[node->calls.count++] = (struct pg_call){location, count, name};
}

bool pg_builder_add_lines(struct pg_builder *builder, struct pg_node *to, const struct pg_node *from, uint64_t weight)
{
    if (to->lines.count < LONG_LIST)
        return pg_node_add_lines(builder->profile, to, from, weight);
    struct pg_node without_lines = {.total = from->total, .head = from->head, .checksum = from->checksum};
    if (!pg_node_add_lines(builder->profile, to, &without_lines, weight))
        return false;
    PG_EACH (line, &from->lines)
        pg_builder_add_line(builder, to, line->location, pg_count_times(line->count, weight));
    return true;
}

void pg_builder_finish(struct pg_builder *builder)
{
    PG_EACH (unsorted, &builder->unsorted) {
        struct pg_node *node = *unsorted;
        sort_lines(node);
        sort_calls(node);
        if (state_of(builder, node) & CHILDREN_ARE_INDEXED)
            qsort(node->children.items, node->children.count, sizeof *node->children.items, compare_children);
    }
    free((void *)builder->unsorted.items);
    free((void *)builder->children.items);
    pg_table_deinit(&builder->node_state);
    pg_table_deinit(&builder->child_index);
    *builder = (struct pg_builder){.profile = builder->profile};
}
