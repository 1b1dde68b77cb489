#include "base/table.h"

#include "base/memory.h"

/* Small tables stay emptier: a collision costs a mispredicted branch, and their size costs little. */
enum { FIRST_BITS = 6, SPARSE_BELOW = 1 << 17 };

static void grow(struct pg_table *table)
{
    unsigned bits = table->slots ? 64 - table->shift + (table->capacity < SPARSE_BELOW / 2 ? 2 : 1) : FIRST_BITS;
    struct pg_table grown = {pg_dense_alloc(sizeof *grown.slots << bits), table->count, (size_t)1 << bits, 64 - bits};
    for (size_t i = 0; table->slots && i < table->capacity; i++)
        if (table->slots[i].value)
            *pg_table_probe(&grown, table->slots[i].wide, table->slots[i].narrow) = table->slots[i];
    pg_table_deinit(table);
    *table = grown;
}

void pg_table_put(struct pg_table *table, uint64_t wide, uint32_t narrow, uint32_t value)
{
    if (table->count >= table->capacity / (table->capacity < SPARSE_BELOW ? 4 : 2))
        grow(table);
    struct pg_table_slot *slot = pg_table_probe(table, wide, narrow);
    table->count += !slot->value;
    *slot = (struct pg_table_slot){wide, narrow, value};
}

void pg_table_deinit(struct pg_table *table)
{
    pg_dense_free(table->slots, table->capacity * sizeof *table->slots);
    *table = (struct pg_table){0};
}
