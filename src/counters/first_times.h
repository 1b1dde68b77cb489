/* When each branch target was first sampled. GCC orders functions by these times. */
#pragma once

#include "base/sort.h"
#include "base/table.h"

/* A zeroed struct is empty. */
struct pg_first_times {
    pg_keyeds all; /* a pc and its time, in no particular order */
    struct pg_table by_pc;
};

/* Keeps the earliest time that is given for a pc. */
static inline void pg_first_times_note(struct pg_first_times *times, uint32_t pc, uint64_t time)
{
    uint32_t index = pg_table_find_or_push(&times->by_pc, pc, 0, &times->all, (struct pg_keyed){pc, time});
    times->all.items[index].value = PG_MIN(times->all.items[index].value, time);
}

static inline void pg_first_times_merge(struct pg_first_times *into, const struct pg_first_times *from)
{
    PG_EACH (first, &from->all)
        pg_first_times_note(into, (uint32_t)first->key, first->value);
}

static inline void pg_first_times_deinit(struct pg_first_times *times)
{
    free(times->all.items);
    pg_table_deinit(&times->by_pc);
}
