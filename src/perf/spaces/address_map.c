/* A treap that copies the shared nodes on a path before it changes them. */
#include "perf/spaces/address_map.h"

struct pg_address_map_node {
    struct pg_address_map_node *left, *right;
    struct pg_mapped_range range;
    uint64_t stamp, priority;
};

struct edit {
    struct pg_address_map_pool *pool;
    uint64_t stamp;
};

static struct pg_address_map_node *allocate(struct edit edit, struct pg_address_map_node content)
{
    struct pg_address_map_node *node = edit.pool->unused;
    if (node)
        edit.pool->unused = node->left;
    else
        node = pg_arena_alloc(&edit.pool->arena, sizeof *node);
    *node = content;
    node->stamp = edit.stamp;
    return node;
}

static struct pg_address_map_node *own(struct edit edit, struct pg_address_map_node *node)
{
    return node->stamp == edit.stamp ? node : allocate(edit, *node);
}

static void release(struct edit edit, struct pg_address_map_node *node)
{
    if (!node || node->stamp != edit.stamp)
        return;
    release(edit, node->left);
    release(edit, node->right);
    node->left = edit.pool->unused;
    edit.pool->unused = node;
}

static size_t count_nodes(const struct pg_address_map_node *node)
{
    return node ? 1 + count_nodes(node->left) + count_nodes(node->right) : 0;
}

static void split(struct edit edit, struct pg_address_map_node *node, uint64_t start,
                  struct pg_address_map_node **below, struct pg_address_map_node **rest)
{
    while (node) {
        node = own(edit, node);
        if (node->range.image.start < start) {
            *below = node;
            below = &node->right;
            node = node->right;
        } else {
            *rest = node;
            rest = &node->left;
            node = node->left;
        }
    }
    *below = *rest = NULL;
}

static struct pg_address_map_node *join(struct edit edit, struct pg_address_map_node *low,
                                        struct pg_address_map_node *high)
{
    struct pg_address_map_node *root, **link = &root;
    while (low && high) {
        if (low->priority > high->priority) {
            *link = own(edit, low);
            link = &(*link)->right;
            low = *link;
        } else {
            *link = own(edit, high);
            link = &(*link)->left;
            high = *link;
        }
    }
    *link = low ? low : high;
    return root;
}

static struct pg_address_map_node *append(struct edit edit, struct pg_address_map_node *tree,
                                          struct pg_mapped_range range, uint64_t start, uint64_t end)
{
    uint64_t priority = ++edit.pool->serial * 0x9e3779b97f4a7c15;
    priority = (priority ^ priority >> 32) * 0xc2b2ae3d27d4eb4f;
    range.image.start = start;
    range.image.size = end - start;
    return join(edit, tree, allocate(edit, (struct pg_address_map_node){.range = range, .priority = priority}));
}

static struct pg_mapped_range range_at(struct pg_address_map map, uint64_t address)
{
    const struct pg_mapped_range *range = pg_address_map_find(map, address, 1);
    return range ? *range : (struct pg_mapped_range){.image.start = address};
}

static void replace(struct pg_address_map_pool *pool, struct pg_address_map *map, uint64_t start, uint64_t end,
                    const struct pg_mapped_range *range)
{
    if (!map->stamp)
        map->stamp = ++pool->serial;
    struct edit edit = {pool, map->stamp};
    struct pg_mapped_range first = range_at(*map, start), last = range_at(*map, end - 1);
    struct pg_address_map_node *low, *covered, *high;
    split(edit, map->root, first.image.start, &low, &high);
    split(edit, high, end, &covered, &high);
    map->size -= count_nodes(covered);
    map->size += (size_t)(first.image.start < start) + (range != NULL) + (pg_mapped_range_end(&last) > end);
    release(edit, covered);
    if (first.image.start < start)
        low = append(edit, low, first, first.image.start, start);
    if (range)
        low = append(edit, low, *range, start, end);
    if (pg_mapped_range_end(&last) > end)
        low = append(edit, low, last, end, pg_mapped_range_end(&last));
    map->root = join(edit, low, high);
}

void pg_address_map_put(struct pg_address_map_pool *pool, struct pg_address_map *map,
                        const struct pg_mapped_range *range)
{
    replace(pool, map, range->image.start, pg_mapped_range_end(range), range);
}

void pg_address_map_erase(struct pg_address_map_pool *pool, struct pg_address_map *map, uint64_t start, uint64_t size)
{
    if (pg_address_map_find(*map, start, size))
        replace(pool, map, start, start + size, NULL);
}

const struct pg_mapped_range *pg_address_map_from(struct pg_address_map map, uint64_t address)
{
    const struct pg_mapped_range *found = NULL;
    for (const struct pg_address_map_node *node = map.root; node;) {
        bool after = pg_mapped_range_end(&node->range) > address;
        found = after ? &node->range : found;
        node = after ? node->left : node->right;
    }
    return found;
}

const struct pg_mapped_range *pg_address_map_at(struct pg_address_map map, uint64_t address,
                                                struct pg_address_bounds *bounds)
{
    for (const struct pg_address_map_node *node = map.root; node;) {
        uint64_t start = node->range.image.start, end = pg_mapped_range_end(&node->range);
        if (address < start) {
            bounds->last = PG_MIN(bounds->last, start - 1);
            node = node->left;
        } else if (address >= end) {
            bounds->first = PG_MAX(bounds->first, end);
            node = node->right;
        } else {
            *bounds = (struct pg_address_bounds){PG_MAX(bounds->first, start), PG_MIN(bounds->last, end - 1)};
            return &node->range;
        }
    }
    return NULL;
}
