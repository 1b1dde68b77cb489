#include "counters/copy.h"

#include "base/assert.h"

static void copy_set(struct pg_counter_set *to, const struct pg_counter_set *from)
{
    pg_vec_append(&to->added, from->added.items, from->added.count);
    PG_EACH (counters, &from->taken)
        pg_vec_append(&to->added, counters->items, counters->count);
    PG_EACH (counter, &from->summed)
        pg_counter_add(to, 0, counter->from, counter->to, counter->count);
}

void pg_counters_copy_flat(struct pg_counters *to, const struct pg_counters *from)
{
    PG_ASSERT(from->kind == PG_CONTEXTS_NONE);
    copy_set(&to->ranges, &from->ranges);
    copy_set(&to->branches, &from->branches);
    PG_EACH (first, &from->first_times.all)
        pg_first_times_note(&to->first_times, (uint32_t)first->key, first->value);
    to->ledger = from->ledger;
    to->periods = from->periods;
}
