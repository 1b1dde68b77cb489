/* A sample sort. A few names are picked as boundaries, every name is put in the bucket between two of them, and each
 * bucket is sorted by itself. So no thread has to compare all the names, as the last step of a merge sort would. */
#include "profile/name_order.h"

#include "base/sort.h"
#include "base/threads.h"

enum { MAX_BUCKETS = 64, SMALLEST_BUCKET = 256, SAMPLES_PER_BUCKET = 4, SLICE_SIZE = 512 };

struct name_sort {
    const struct pg_names *names;
    uint32_t *ids;
    size_t bucket_count;
    uint32_t boundaries[MAX_BUCKETS]; /* the least name of each bucket but the first */
    uint8_t *bucket_of;               /* for each of the ids */
    size_t starts[MAX_BUCKETS + 1];   /* of the buckets, once the ids are distributed */
};

static bool name_before(const uint32_t *a, const uint32_t *b, const struct pg_names *names)
{
    return pg_names_compare(names, *a, *b) < 0;
}

PG_DEFINE_SORT(sort_ids, uint32_t, name_before)

static void pick_boundaries(struct name_sort *sort, size_t count)
{
    uint32_t samples[MAX_BUCKETS * SAMPLES_PER_BUCKET];
    size_t sample_count = sort->bucket_count * SAMPLES_PER_BUCKET;
    for (size_t i = 0; i < sample_count; i++)
        samples[i] = sort->ids[i * count / sample_count];
    sort_ids(samples, sample_count, sort->names);
    for (size_t i = SAMPLES_PER_BUCKET; i < sample_count; i += SAMPLES_PER_BUCKET)
        sort->boundaries[i / SAMPLES_PER_BUCKET - 1] = samples[i];
}

static void choose_buckets(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker;
    const struct name_sort *sort = context;
    for (size_t i = first; i < end; i++) {
        size_t bucket;
        PG_PARTITION(bucket, sort->bucket_count - 1,
                     !name_before(&sort->ids[i], &sort->boundaries[bucket], sort->names));
        sort->bucket_of[i] = (uint8_t)bucket;
    }
}

static void distribute(struct name_sort *sort, size_t count)
{
    PG_AUTO_FREE pg_u32s unsorted = {0};
    pg_vec_append(&unsorted, sort->ids, count);
    size_t next[MAX_BUCKETS] = {0};
    for (size_t i = 0; i < count; i++)
        next[sort->bucket_of[i]]++;
    for (size_t bucket = 0; bucket < sort->bucket_count; bucket++) {
        sort->starts[bucket + 1] = sort->starts[bucket] + next[bucket];
        next[bucket] = sort->starts[bucket];
    }
    for (size_t i = 0; i < count; i++)
        sort->ids[next[sort->bucket_of[i]]++] = unsorted.items[i];
}

static void sort_bucket(void *context, unsigned worker, size_t bucket, size_t end)
{
    (void)worker;
    const struct name_sort *sort = context;
    sort_ids(sort->ids + sort->starts[bucket], sort->starts[end] - sort->starts[bucket], sort->names);
}

void pg_sort_names(const struct pg_names *names, pg_u32s *ids, unsigned threads)
{
    size_t bucket_count = PG_MIN(ids->count / SMALLEST_BUCKET, MAX_BUCKETS);
    if (threads < 2 || bucket_count < 2) {
        sort_ids(ids->items, ids->count, names);
        return;
    }
    PG_AUTO_FREE uint8_t *bucket_of = pg_alloc(ids->count, 1);
    struct name_sort sort = {.names = names, .ids = ids->items, .bucket_count = bucket_count, .bucket_of = bucket_of};
    pick_boundaries(&sort, ids->count);
    pg_for_slices(threads, ids->count, SLICE_SIZE, choose_buckets, &sort);
    distribute(&sort, ids->count);
    pg_for_slices(threads, bucket_count, 1, sort_bucket, &sort);
}
