/* Sequences of 32-bit labels as dense ids. 0 is the empty one, and a parent's id is below its children's. After the
 * sequences (a b), (a c) and (d) have been added, a is 1, (a b) is 2, (a c) is 3 and d is 4. A zeroed trie holds only
 * the empty sequence. Only one thread may add at a time. */
#pragma once

#include "base/table.h"
#include "base/vec.h"

/* Most nodes have few children, which lie near them in memory; a hash table would scatter them. */
enum { PG_TRIE_LINKED = 6 };

struct pg_trie_node {
    uint32_t parent, label;
    uint32_t first_child, next_sibling;
};

struct pg_trie {
    PG_VEC(struct pg_trie_node) nodes;
    struct pg_table unlinked; /* the children after a node's first few */
};

/* Counts the empty sequence. */
static inline size_t pg_trie_size(const struct pg_trie *trie)
{
    return PG_MAX(trie->nodes.count, 1);
}

/* The id of the parent's sequence followed by the label. Adds it if it is absent. */
uint32_t pg_trie_child(struct pg_trie *trie, uint32_t parent, uint32_t label);

/* Appends the labels, from the root down. */
void pg_trie_path(const struct pg_trie *trie, uint32_t id, pg_u32s *ret);

/* Makes `path` hold the ids from below the root down to `id`. Returns how many of those it held already, so that a
 * caller which goes from one sequence to the next can keep what it has worked out for their common beginning. */
size_t pg_trie_follow(const struct pg_trie *trie, uint32_t id, pg_u32s *path);

/* Every id, each followed by all that extend it. The caller frees the array. */
uint32_t *pg_trie_preorder(const struct pg_trie *trie);

void pg_trie_deinit(struct pg_trie *trie);
