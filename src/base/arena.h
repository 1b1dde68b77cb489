/* Many small allocations that are released together. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

struct pg_arena {
    struct pg_arena_block *blocks;
    char *next;
    size_t left;
};

/* Zeroed, and aligned to 8 bytes. */
__attribute__((returns_nonnull)) void *pg_arena_alloc(struct pg_arena *arena, size_t size);

/* The copy is followed by a NUL. */
__attribute__((returns_nonnull)) void *pg_arena_copy(struct pg_arena *arena, const void *data, size_t size);

/* Moves all allocations of `other` to `arena`, and leaves `other` empty. */
void pg_arena_take(struct pg_arena *arena, struct pg_arena *other);

void pg_arena_deinit(struct pg_arena *arena);
