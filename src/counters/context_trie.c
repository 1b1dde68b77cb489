#include "counters/context_trie.h"

#include "base/assert.h"
#include "base/memory.h"

/* A thread reserves this many ids at a time. It divides the size of every block. */
enum { RESERVED_IDS = 64 };

static size_t block_bytes(size_t block)
{
    return sizeof(struct pg_context) << (PG_CONTEXT_FIRST_BLOCK_BITS + block);
}

static void reserve_ids(struct pg_context_adder *adder)
{
    struct pg_context_trie *trie = adder->trie;
    uint32_t first = atomic_fetch_add(&trie->size, RESERVED_IDS);
    if (first > UINT32_MAX / 2)
        pg_out_of_memory();
    adder->next_id = PG_MAX(first, 1);
    adder->end_id = first + RESERVED_IDS;

    /* The earlier blocks are needed too, because whoever reads the trie looks at every id. */
    for (size_t block = 0; (first >> PG_CONTEXT_FIRST_BLOCK_BITS) + 1 >= (size_t)1 << block; block++) {
        if (atomic_load(&trie->blocks[block]))
            continue;
        struct pg_context *absent = NULL, *nodes = pg_sparse_alloc(block_bytes(block));
        if (!atomic_compare_exchange_strong(&trie->blocks[block], &absent, nodes))
            pg_sparse_free(nodes, block_bytes(block));
    }
}

/* Returns the id that the link holds afterwards. That is another thread's node if it came first. */
static uint32_t add_at(struct pg_context_adder *adder, _Atomic(uint32_t) *link, uint32_t parent, pg_location site,
                       uint32_t name)
{
    if (adder->next_id == adder->end_id || adder->next_id < parent)
        reserve_ids(adder);
    PG_ASSERT(parent < adder->next_id && name && (parent || !site));
    struct pg_context *node = pg_context_at(adder->trie, adder->next_id);
    node->site = site;
    node->name = name;
    node->parent = parent;
    uint32_t found = 0;
    if (atomic_compare_exchange_strong(link, &found, adder->next_id))
        return adder->next_id++;
    node->name = 0;
    return found;
}

uint32_t pg_context_child(struct pg_context_adder *adder, uint32_t parent, pg_location site, uint32_t name)
{
    if (!adder->end_id)
        reserve_ids(adder);
    _Atomic(uint32_t) *link = &pg_context_at(adder->trie, parent)->children;
    for (uint64_t way = ((site ^ site >> 29) + pg_location_of(name, name)) * 0x9e3779b97f4a7c15;; way <<= 1) {
        uint32_t id = atomic_load_explicit(link, memory_order_acquire);
        if (!id)
            id = add_at(adder, link, parent, site, name);
        struct pg_context *node = pg_context_at(adder->trie, id);
        if (node->site == site && node->name == name)
            return id;
        link = &node->siblings[way >> 63];
    }
}

void pg_context_trie_deinit(struct pg_context_trie *trie)
{
    for (size_t block = 0; block < PG_CONTEXT_BLOCKS; block++)
        pg_sparse_free(trie->blocks[block], block_bytes(block));
    memset(trie, 0, sizeof *trie);
}
