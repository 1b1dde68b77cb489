/* Growable arrays. A zeroed vector is empty; release one with free(vector.items). */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/memory.h"

#define PG_VEC(type)                                                                                                   \
    struct {                                                                                                           \
        __typeof__(type) *items;                                                                                       \
        size_t count, capacity;                                                                                        \
    }

typedef PG_VEC(uint32_t) pg_u32s;
typedef PG_VEC(uint64_t) pg_u64s;
typedef PG_VEC(const char *) pg_words;

static inline void *pg_vec_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    size_t grown = PG_MAX(PG_MAX(2 * *capacity, wanted), 16);
    items = pg_realloc(items, grown, size);
    *capacity = grown;
    return items;
}

/* Afterwards items is not NULL, and has room for `wanted`. */
#define pg_vec_reserve(vec, wanted)                                                                                    \
    (__builtin_expect((wanted) >= (vec)->capacity, 0)                                                                  \
         ? (void)((vec)->items = (__typeof__((vec)->items))pg_vec_grow((void *)(vec)->items, &(vec)->capacity,         \
                                                                       (wanted), sizeof *(vec)->items))                \
         : (void)0)

/* The value may not refer to the vector's own count. */
#define pg_vec_push(vec, ...)                                                                                          \
    (pg_vec_reserve(vec, (vec)->count + 1), (void)((vec)->items[(vec)->count++] = (__VA_ARGS__)))

/* Moves the items from the index `at` on up by one, and puts the value there. */
#define pg_vec_insert(vec, at, ...)                                                                                    \
    (pg_vec_reserve(vec, (vec)->count + 1),                                                                            \
     memmove((void *)((vec)->items + (at) + 1), (void *)((vec)->items + (at)),                                         \
             ((vec)->count++ - (at)) * sizeof *(vec)->items),                                                          \
     (void)((vec)->items[at] = (__VA_ARGS__)))

#define pg_vec_append(vec, source, added)                                                                              \
    do {                                                                                                               \
        size_t pg_added = (added);                                                                                     \
        pg_vec_reserve(vec, (vec)->count + pg_added);                                                                  \
        if (pg_added)                                                                                                  \
            memcpy((void *)((vec)->items + (vec)->count), (const void *)(source), pg_added * sizeof *(vec)->items);    \
        (vec)->count += pg_added;                                                                                      \
    } while (0)

/* Adds zeroed items until there are at least `wanted`. */
#define pg_vec_extend(vec, wanted)                                                                                     \
    do {                                                                                                               \
        size_t pg_wanted = (wanted);                                                                                   \
        pg_vec_reserve(vec, 0);                                                                                        \
        if (pg_wanted > (vec)->count) {                                                                                \
            pg_vec_reserve(vec, pg_wanted);                                                                            \
            memset((void *)((vec)->items + (vec)->count), 0, (pg_wanted - (vec)->count) * sizeof *(vec)->items);       \
            (vec)->count = pg_wanted;                                                                                  \
        }                                                                                                              \
    } while (0)

#define pg_vec_last(vec) ((vec)->items[(vec)->count - 1])

/* Points `item` at each element of anything with `items` and `count`. */
#define PG_EACH(item, vec)                                                                                             \
    for (__typeof__ (&*(vec)->items)(item) = (vec)->items; (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* Removes the elements for which `wanted`, an expression in the pointer `item`, is false, and keeps the order of the
 * rest. The expression may read item[-1], which is still the element that came before. */
#define PG_KEEP_IF(item, vec, wanted)                                                                                  \
    do {                                                                                                               \
        __typeof__((vec)->count) pg_kept = 0;                                                                          \
        PG_EACH (item, vec)                                                                                            \
            if (wanted)                                                                                                \
                (vec)->items[pg_kept++] = *(item);                                                                     \
        (vec)->count = pg_kept;                                                                                        \
    } while (0)

/* Sets `ret` to the first index below `count` at which `before`, an expression in `ret`, is false. */
#define PG_PARTITION(ret, count, before)                                                                               \
    do {                                                                                                               \
        size_t pg_low = 0, pg_size = (count);                                                                          \
        while (pg_size) {                                                                                              \
            size_t pg_half = pg_size / 2;                                                                              \
            (ret) = pg_low + pg_half;                                                                                  \
            pg_low += -(size_t)!!(before) & (pg_size - pg_half);                                                       \
            pg_size = pg_half;                                                                                         \
        }                                                                                                              \
        (ret) = pg_low;                                                                                                \
    } while (0)
