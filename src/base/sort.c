#include "base/sort.h"

#include <stdbool.h>

enum { RADIX_MINIMUM = 128, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

PG_DEFINE_SORT_BY(merge_sort, struct pg_keyed, a->key < b->key)

static void distribute(const struct pg_keyed *from, struct pg_keyed *to, size_t count, unsigned shift)
{
    size_t next[DIGITS] = {0};
    for (size_t i = 0; i < count; i++)
        next[from[i].key >> shift & (DIGITS - 1)]++;
    for (size_t digit = 0, total = 0; digit < DIGITS; digit++) {
        size_t size = next[digit];
        next[digit] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++)
        to[next[from[i].key >> shift & (DIGITS - 1)]++] = from[i];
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
    while (varying) {
        unsigned shift = (unsigned)__builtin_ctzll(varying);
        varying &= ~((uint64_t)(DIGITS - 1) << shift);
        distribute(from, to, count, shift);
        struct pg_keyed *filled = to;
        to = from;
        from = filled;
    }
    if (from != items)
        memcpy(items, from, count * sizeof *items);
    free(spare);
}
