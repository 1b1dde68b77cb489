/* A hash table from a 64-bit and a 32-bit key to a 32-bit value other than zero. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pg_table_slot {
    uint64_t wide;
    uint32_t narrow, value;
};

struct pg_table {
    struct pg_table_slot *slots;
    size_t count, capacity;
    unsigned shift;
};

static inline uint64_t pg_pack(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* The slot at which the search for a key starts. */
static inline size_t pg_table_home(const struct pg_table *table, uint64_t wide, uint32_t narrow)
{
    return (wide * 0x9e3779b97f4a7c15 + narrow * 0xc2b2ae3d27d4eb4f) >> table->shift;
}

/* Starts to fetch the memory that a later lookup of the key will need. */
static inline void pg_table_prefetch(const struct pg_table *table, uint64_t wide, uint32_t narrow)
{
    if (table->slots)
        __builtin_prefetch(&table->slots[pg_table_home(table, wide, narrow)]);
}

static inline struct pg_table_slot *pg_table_probe(const struct pg_table *table, uint64_t wide, uint32_t narrow)
{
    for (size_t at = pg_table_home(table, wide, narrow);; at = (at + 1) & (table->capacity - 1)) {
        struct pg_table_slot *slot = &table->slots[at];
        if ((slot->wide == wide && slot->narrow == narrow) || !slot->value)
            return slot;
    }
}

/* Zero when absent. */
static inline uint32_t pg_table_get(const struct pg_table *table, uint64_t wide, uint32_t narrow)
{
    return table->slots ? pg_table_probe(table, wide, narrow)->value : 0;
}

/* Adds or replaces. */
void pg_table_put(struct pg_table *table, uint64_t wide, uint32_t narrow, uint32_t value);
void pg_table_deinit(struct pg_table *table);

/* For a table whose values are indexes into an array, of which the first is 0. Use only this pair on such a table. */
static inline void pg_table_put_index(struct pg_table *table, uint64_t wide, uint32_t narrow, size_t index)
{
    pg_table_put(table, wide, narrow, (uint32_t)index + 1);
}

/* If the key is absent, returns false and sets *ret to UINT32_MAX. */
static inline bool pg_table_find_index(const struct pg_table *table, uint64_t wide, uint32_t narrow, uint32_t *ret)
{
    *ret = pg_table_get(table, wide, narrow) - 1;
    return *ret != UINT32_MAX;
}

/* The index in a PG_VEC that such a table gives for the key. If the key is absent, this pushes the last argument. */
#define pg_table_find_or_push(table, wide, narrow, vec, ...)                                                           \
    ({                                                                                                                 \
        uint32_t pg_index;                                                                                             \
        if (!pg_table_find_index(table, wide, narrow, &pg_index)) {                                                    \
            pg_index = (uint32_t)(vec)->count;                                                                         \
            pg_vec_push(vec, __VA_ARGS__);                                                                             \
            pg_table_put_index(table, wide, narrow, pg_index);                                                         \
        }                                                                                                              \
        pg_index;                                                                                                      \
    })
