#include "base/sort.h"

#include <stdbool.h>

/* Wide digits take fewer passes, but pay only for many items. */
enum { RADIX_MINIMUM = 128, NARROW_DIGIT = 8, WIDE_DIGIT = 12, WIDE_MINIMUM = 8192 };

PG_DEFINE_SORT_BY(merge_sort, struct pg_keyed, a->key < b->key)

static void distribute(const struct pg_keyed *from, struct pg_keyed *to, size_t count, unsigned shift, size_t digits)
{
    size_t next[1 << WIDE_DIGIT];
    memset(next, 0, digits * sizeof *next);
    for (size_t i = 0; i < count; i++)
        next[from[i].key >> shift & (digits - 1)]++;
    for (size_t digit = 0, total = 0; digit < digits; digit++) {
        size_t size = next[digit];
        next[digit] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++)
        to[next[from[i].key >> shift & (digits - 1)]++] = from[i];
}

void pg_sort_keyed(struct pg_keyed *items, size_t count)
{
    if (count < RADIX_MINIMUM) {
        merge_sort(items, count);
        return;
    }
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= items[i].key ^ items[0].key;
        sorted &= items[i - 1].key <= items[i].key;
    }
    if (sorted)
        return;

    struct pg_keyed *spare = pg_realloc(NULL, count, sizeof *items), *from = items, *to = spare;
    size_t digits = (size_t)1 << (count < WIDE_MINIMUM ? NARROW_DIGIT : WIDE_DIGIT);
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        varying &= ~((digits - 1) << shift);
        distribute(from, to, count, shift, digits);
        struct pg_keyed *filled = to;
        to = from;
        from = filled;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    free(spare);
}
