#include "base/trie.h"

uint32_t pg_trie_child(struct pg_trie *trie, uint32_t parent, uint32_t label)
{
    pg_vec_extend(&trie->nodes, 1);
    uint32_t linked = 0, id = trie->nodes.items[parent].first_child;
    for (; id; id = trie->nodes.items[id].next_sibling, linked++)
        if (trie->nodes.items[id].label == label)
            return id;
    if (linked == PG_TRIE_LINKED && (id = pg_table_get(&trie->unlinked, parent, label)))
        return id;

    id = (uint32_t)trie->nodes.count;
    if (id == UINT32_MAX)
        pg_out_of_memory();
    struct pg_trie_node node = {parent, label, 0, trie->nodes.items[parent].first_child};
    pg_vec_push(&trie->nodes, node);
    if (linked == PG_TRIE_LINKED)
        pg_table_put(&trie->unlinked, parent, label, id);
    else
        trie->nodes.items[parent].first_child = id;
    return id;
}

static void reverse_from(pg_u32s *values, size_t first)
{
    for (size_t last = values->count; first + 1 < last; first++) {
        uint32_t value = values->items[--last];
        values->items[last] = values->items[first];
        values->items[first] = value;
    }
}

void pg_trie_path(const struct pg_trie *trie, uint32_t id, pg_u32s *ret)
{
    size_t first = ret->count;
    for (; id; id = trie->nodes.items[id].parent)
        pg_vec_push(ret, trie->nodes.items[id].label);
    reverse_from(ret, first);
}

size_t pg_trie_follow(const struct pg_trie *trie, uint32_t id, pg_u32s *path)
{
    /* Ids rise along a path, so stepping back on whichever side is higher leads to the common ancestor. */
    size_t kept = path->count;
    for (uint32_t at = id, top; (top = kept ? path->items[kept - 1] : 0) != at;) {
        if (top > at)
            kept--;
        else
            at = trie->nodes.items[at].parent;
    }
    path->count = kept;
    for (uint32_t common = kept ? path->items[kept - 1] : 0; id != common; id = trie->nodes.items[id].parent)
        pg_vec_push(path, id);
    reverse_from(path, kept);
    return kept;
}

uint32_t *pg_trie_preorder(const struct pg_trie *trie)
{
    size_t size = pg_trie_size(trie);
    PG_AUTO_FREE uint32_t *below = pg_alloc(size, sizeof *below);
    for (size_t id = size; --id;)
        below[trie->nodes.items[id].parent] += below[id] + 1;

    /* Once a node is placed, its entry of `below` becomes the last place taken under it. */
    uint32_t *order = pg_alloc(size, sizeof *order);
    below[0] = 0;
    for (uint32_t id = 1; id < size; id++) {
        uint32_t *taken = &below[trie->nodes.items[id].parent], place = *taken + 1;
        *taken = place + below[id];
        below[id] = place;
        order[place] = id;
    }
    return order;
}

void pg_trie_deinit(struct pg_trie *trie)
{
    free(trie->nodes.items);
    pg_table_deinit(&trie->unlinked);
    *trie = (struct pg_trie){0};
}
