/* Stable sorting. */
#pragma once

#include "base/vec.h"

struct pg_keyed {
    uint64_t key, value;
};

typedef PG_VEC(struct pg_keyed) pg_keyeds;

/* By ascending key, in linear time. */
void pg_sort_keyed(struct pg_keyed *items, size_t count);

/* Defines `static void name(type *items, size_t count, const void *context)`, a merge sort in which
 * `before(const type *, const type *, context)` is inlined. */
#define PG_DEFINE_SORT(name, type, before)                                                                             \
    static void name##_using(__typeof__(type) *items, size_t count, __typeof__(type) *spare, const void *context)      \
    {                                                                                                                  \
        if (count <= 12) {                                                                                             \
            for (size_t i = 1; i < count; i++) {                                                                       \
                __typeof__(type) item = items[i];                                                                      \
                size_t at = i;                                                                                         \
                for (; at && before(&item, &items[at - 1], context); at--)                                             \
                    items[at] = items[at - 1];                                                                         \
                items[at] = item;                                                                                      \
            }                                                                                                          \
            return;                                                                                                    \
        }                                                                                                              \
        size_t half = count / 2, left = 0, right = half;                                                               \
        name##_using(items, half, spare, context);                                                                     \
        name##_using(items + half, count - half, spare, context);                                                      \
        if (!before(&items[half], &items[half - 1], context))                                                          \
            return;                                                                                                    \
        memcpy((void *)spare, (const void *)items, half * sizeof *items);                                              \
        for (size_t at = 0; left < half; at++)                                                                         \
            items[at] =                                                                                                \
                right < count && before(&items[right], &spare[left], context) ? items[right++] : spare[left++];        \
    }                                                                                                                  \
    static void name(__typeof__(type) *items, size_t count, const void *context)                                       \
    {                                                                                                                  \
        __typeof__(type) *spare = count > 12 ? (__typeof__(type) *)pg_realloc(NULL, count / 2, sizeof *items) : NULL;  \
        name##_using(items, count, spare, context);                                                                    \
        free((void *)spare);                                                                                           \
    }

/* Defines `static void name(type *items, size_t count)`. `before` is an expression in the pointers `a` and `b`. */
#define PG_DEFINE_SORT_BY(name, type, before)                                                                          \
    static bool name##_before(const __typeof__(type) *a, const __typeof__(type) *b, const void *context)               \
    {                                                                                                                  \
        (void)context;                                                                                                 \
        return before;                                                                                                 \
    }                                                                                                                  \
    PG_DEFINE_SORT(name##_in_context, type, name##_before)                                                             \
    static void name(__typeof__(type) *items, size_t count)                                                            \
    {                                                                                                                  \
        name##_in_context(items, count, NULL);                                                                         \
    }
