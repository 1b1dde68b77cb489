#include "base/arena.h"

#include <string.h>

#include "base/memory.h"

enum { FIRST_BLOCK = 16 << 10, LARGEST_BLOCK = 256 << 10 };

struct pg_arena_block {
    struct pg_arena_block *older;
    size_t size;
};

static void add_block(struct pg_arena *arena, size_t needed)
{
    size_t size = arena->blocks ? PG_MIN(2 * arena->blocks->size, LARGEST_BLOCK) : FIRST_BLOCK;
    size = PG_MAX(size, needed + sizeof *arena->blocks);

    struct pg_arena_block *block = pg_dense_alloc(size);
    *block = (struct pg_arena_block){arena->blocks, size};
    *arena = (struct pg_arena){block, (char *)(block + 1), size - sizeof *block};
}

void *pg_arena_alloc(struct pg_arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size >= arena->left)
        add_block(arena, size);
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    return memory;
}

void *pg_arena_copy(struct pg_arena *arena, const void *data, size_t size)
{
    void *copy = pg_arena_alloc(arena, size + 1);
    return size ? memcpy(copy, data, size) : copy;
}

void pg_arena_take(struct pg_arena *arena, struct pg_arena *other)
{
    /* The one with more room left serves the next allocations. */
    struct pg_arena first = arena->left >= other->left ? *arena : *other;
    struct pg_arena_block **end = &first.blocks;
    while (*end)
        end = &(*end)->older;
    *end = arena->left >= other->left ? other->blocks : arena->blocks;
    *arena = first;
    *other = (struct pg_arena){0};
}

void pg_arena_deinit(struct pg_arena *arena)
{
    while (arena->blocks) {
        struct pg_arena_block *block = arena->blocks;
        arena->blocks = block->older;
        pg_dense_free(block, block->size);
    }
    *arena = (struct pg_arena){0};
}
