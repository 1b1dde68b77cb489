#include "profgen/symbolize/source_index.h"

#include "base/sort.h"

/* Of two bodies with one start, the shorter comes last and so keeps the code. */
static void sort_bodies(struct pg_source_index *index)
{
    PG_AUTO_FREE struct pg_keyed *order = pg_realloc(NULL, index->bodies.count, sizeof *order);
    for (size_t i = 0; i < index->bodies.count; i++)
        order[i] = (struct pg_keyed){pg_pack(index->bodies.items[i].range.start, ~index->bodies.items[i].range.end), i};
    pg_sort_keyed(order, index->bodies.count);
    struct pg_indexed_body *sorted = pg_realloc(NULL, index->bodies.count, sizeof *sorted);
    for (size_t i = 0; i < index->bodies.count; i++)
        sorted[i] = index->bodies.items[order[i].value];
    free(index->bodies.items);
    index->bodies.items = sorted;
    index->bodies.capacity = index->bodies.count;
}

void pg_source_index_finish(struct pg_source_index *index)
{
    size_t count = index->bodies.count;
    if (!count)
        return;
    sort_bodies(index);
    struct pg_indexed_body *bodies = index->bodies.items;
    for (size_t i = 1; i < count; i++)
        bodies[i - 1].range.end = PG_MIN(bodies[i - 1].range.end, bodies[i].range.start);

    uint64_t end = bodies[count - 1].range.end;
    while (end >> index->shift > 4 * count)
        index->shift++;
    pg_vec_extend(&index->buckets, (end >> index->shift) + 2);
    for (uint64_t bucket = 0, at = 0; bucket < index->buckets.count; bucket++) {
        while (at < count && bodies[at].range.end <= bucket << index->shift)
            at++;
        index->buckets.items[bucket] = (uint32_t)at;
    }
}

void pg_source_index_deinit(struct pg_source_index *index)
{
    free(index->bodies.items);
    free(index->buckets.items);
    pg_arena_deinit(&index->arena);
    *index = (struct pg_source_index){0};
}

const struct pg_indexed_body *pg_indexed_body_at(const struct pg_source_index *index, uint32_t pc)
{
    size_t bucket = (size_t)pc >> index->shift, at;
    if (bucket + 1 >= index->buckets.count)
        return NULL;
    size_t first = index->buckets.items[bucket];
    const struct pg_indexed_body *bodies = index->bodies.items;
    PG_PARTITION(at, index->buckets.items[bucket + 1] - first, bodies[first + at].range.end <= pc);
    at += first;
    return at < index->bodies.count && bodies[at].range.start <= pc ? &bodies[at] : NULL;
}

uint32_t pg_function_name_at(const struct pg_source_index *index, uint32_t pc)
{
    struct pg_source_cursor cursor = {index, NULL};
    return pg_source_at(&cursor, pc).place.frame ? cursor.body->frames[0].name : 0;
}
