#include "counters/tally.h"

#include "base/sort.h"

void pg_tally_add(struct pg_tally *tally, struct pg_tally_key key, uint64_t count)
{
    uint32_t index = pg_table_find_or_push(&tally->indexes, pg_pack(key.from, key.to), key.end, &tally->all,
                                           (struct pg_tallied){key, 0});
    pg_count_add(&tally->all.items[index].count, count);
}

void pg_tally_take(struct pg_tally *to, struct pg_tally *from)
{
    PG_EACH (tallied, &from->all)
        pg_tally_add(to, tallied->key, tallied->count);
    pg_tally_deinit(from);
}

void pg_tally_multiply(struct pg_tally *tally, uint64_t factor)
{
    PG_EACH (tallied, &tally->all)
        tallied->count = pg_count_times(tallied->count, factor);
}

void pg_tally_divide(struct pg_tally *tally, uint64_t divisor)
{
    PG_EACH (tallied, &tally->all)
        tallied->count = pg_count_divided(tallied->count, divisor);
}

static bool key_before(const struct pg_tallied *a, const struct pg_tallied *b, const void *context)
{
    (void)context;
    uint64_t first = pg_pack(a->key.from, a->key.to), second = pg_pack(b->key.from, b->key.to);
    return first != second ? first < second : a->key.end < b->key.end;
}

PG_DEFINE_SORT(sort_tallied, struct pg_tallied, key_before)

void pg_tally_sort(struct pg_tally *tally)
{
    sort_tallied(tally->all.items, tally->all.count, NULL);
}

void pg_tally_deinit(struct pg_tally *tally)
{
    free(tally->all.items);
    pg_table_deinit(&tally->indexes);
    *tally = (struct pg_tally){0};
}
