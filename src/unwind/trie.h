/* Sequences of 32-bit labels as dense ids. 0 is the empty one, and a parent's id is below its children's. */
#pragma once

#include "base/table.h"
#include "base/vec.h"

struct pg_trie_node {
    uint32_t parent, label;
};

struct pg_trie {
    PG_VEC(struct pg_trie_node) nodes;
    struct pg_table children;
};

/* Counts the empty sequence. */
static inline size_t pg_trie_size(const struct pg_trie *trie)
{
    return PG_MAX(trie->nodes.count, 1);
}

uint32_t pg_trie_add(struct pg_trie *trie, uint32_t parent, uint32_t label);

/* 0 when absent. */
static inline uint32_t pg_trie_find(const struct pg_trie *trie, uint32_t parent, uint32_t label)
{
    return pg_table_get(&trie->children, pg_pack(parent, label), 0);
}

static inline uint32_t pg_trie_child(struct pg_trie *trie, uint32_t parent, uint32_t label)
{
    uint32_t child = pg_trie_find(trie, parent, label);
    return child ? child : pg_trie_add(trie, parent, label);
}

uint32_t pg_trie_insert(struct pg_trie *trie, const pg_u32s *labels);

/* Appends the labels, from the root down. */
void pg_trie_path(const struct pg_trie *trie, uint32_t id, pg_u32s *ret);

/* Every id, each followed by all that extend it. The caller frees the array. */
uint32_t *pg_trie_preorder(const struct pg_trie *trie);

void pg_trie_deinit(struct pg_trie *trie);
