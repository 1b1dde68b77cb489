/* A hash table from a 64-bit and a 32-bit key to a 32-bit value other than zero. A zeroed table is empty. */
#pragma once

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

static inline struct pg_table_slot *pg_table_probe(const struct pg_table *table, uint64_t wide, uint32_t narrow)
{
    size_t at = (wide * 0x9e3779b97f4a7c15 + narrow * 0xc2b2ae3d27d4eb4f) >> table->shift;
    for (;; at = (at + 1) & (table->capacity - 1)) {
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
