/* Named calling contexts as dense ids, in a trie that several threads can fill at once.
 *
 * A node is a function, called at a site in its parent. The root, whose id is 0, is the empty context. The contexts
 * [main:3 @ parse:7 @ next], [main:3 @ parse] and [main:5 @ parse] share their beginnings like this:
 *
 *     root ── main ─┬─ 3: parse ── 7: next
 *                   └─ 5: parse
 *
 * A parent's id is below those of its children. Otherwise the ids depend on the threads' timing, so they must never
 * decide an order that reaches the output. Some ids stay unused; their name is 0. */
#pragma once

#include <stdatomic.h>

#include "base/location.h"

struct pg_context {
    pg_location site; /* 0 directly below the root */
    uint32_t name, parent;

    /* The children of a node form a binary tree, in which the bits of a hash choose the way. A link is written only
     * once, from 0 to an id, so adding a child takes one compare-and-swap and finding one takes no lock. */
    _Atomic(uint32_t) children, siblings[2];
};

/* The nodes lie in blocks that double in size and never move. */
enum { PG_CONTEXT_FIRST_BLOCK_BITS = 10, PG_CONTEXT_BLOCKS = 32 - PG_CONTEXT_FIRST_BLOCK_BITS };

/* A zeroed trie holds only the root. */
struct pg_context_trie {
    _Atomic(struct pg_context *) blocks[PG_CONTEXT_BLOCKS];
    char keep_size_off_these_cache_lines[64];
    _Atomic(uint32_t) size;
};

/* The ids that one thread has reserved for the contexts that it adds. Set `trie`, and zero the rest. */
struct pg_context_adder {
    struct pg_context_trie *trie;
    uint32_t next_id, end_id;
};

/* The id of the context in which `parent` calls `name`, which is not 0, at `site`. Adds it if it is absent. */
uint32_t pg_context_child(struct pg_context_adder *adder, uint32_t parent, pg_location site, uint32_t name);

/* One more than the highest id. Call it only while no thread adds. */
static inline size_t pg_context_trie_size(const struct pg_context_trie *trie)
{
    uint32_t size = atomic_load_explicit(&trie->size, memory_order_relaxed);
    return size ? size : 1;
}

/* The root has a node only once it has a child. */
static inline struct pg_context *pg_context_at(const struct pg_context_trie *trie, uint32_t id)
{
    uint32_t shifted = id + (1U << PG_CONTEXT_FIRST_BLOCK_BITS), top_bit = 31 - (uint32_t)__builtin_clz(shifted);
    return atomic_load_explicit(&trie->blocks[top_bit - PG_CONTEXT_FIRST_BLOCK_BITS], memory_order_acquire) +
           (shifted - (1U << top_bit));
}

void pg_context_trie_deinit(struct pg_context_trie *trie);
