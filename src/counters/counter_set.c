/* Summing is a bucket sort in two parallel steps. A bucket is a run of contexts or, if there is only one context, a run
 * of addresses. First each chunk of the added counters is put in the order of the buckets, in place. Then each bucket
 * gathers its counters from all chunks, sorts them, and writes their sums.
 *
 * The number of a bucket's sums is not known until it has been sorted, so each bucket gets as much room in the result
 * as it has counters, and the gaps are closed at the end. Here a, b and c are pairs, and | divides two buckets:
 *
 *     chunks, as added     [c:1 a:2 c:4]  [b:1 a:3]
 *     chunks, by bucket    [a:2 | c:1 c:4]  [b:1 a:3 | ]
 *     sums, with gaps      [a:5 b:1 ___ | c:5 ___]
 *     sums                 [a:5 b:1 c:5]
 */
#include "counters/counter_set.h"

#include "base/assert.h"
#include "base/count.h"
#include "base/sort.h"
#include "base/table.h"
#include "base/threads.h"

/* A chunk and a bucket of these sizes fit a core's cache. The limits bound the table of chunks by buckets. */
enum { CHUNK_SIZE = 8192, BUCKET_SIZE = 4096, MAX_CHUNKS = 1024, MAX_BUCKETS = 2048 };

struct counter_chunk {
    struct pg_added_counter *items;
    size_t count;
};

struct counter_bucket {
    size_t start, room, sums; /* in the result */
};

struct summation {
    struct pg_counter_set *set;
    size_t context_count, bucket_count;
    unsigned shift; /* from a context or an address to its bucket */
    PG_VEC(struct counter_chunk) chunks;
    size_t *borders; /* for each chunk: where each bucket starts in it, and where the last one ends */
    struct counter_bucket *buckets;
};

static void renumber(pg_added_counters *counters, const uint32_t *context_ids)
{
    PG_EACH (added, counters)
        added->context = context_ids[added->context];
}

void pg_counter_set_renumber(struct pg_counter_set *set, const uint32_t *context_ids)
{
    renumber(&set->added, context_ids);
    PG_EACH (counters, &set->taken)
        renumber(counters, context_ids);
}

void pg_counter_set_mark_contexts(const struct pg_counter_set *set, bool *used)
{
    PG_EACH (added, &set->added)
        used[added->context] = true;
    PG_EACH (counters, &set->taken)
        PG_EACH (added, counters)
            used[added->context] = true;
}

void pg_counter_set_reopen(struct pg_counter_set *set)
{
    for (uint32_t context = 0; context + 1 < set->starts.count; context++) {
        struct pg_counter_slice sums = pg_counters_in(set, context);
        PG_EACH (sum, &sums)
            pg_counter_add(set, context, sum->from, sum->to, sum->count);
    }
    pg_counter_set_clear(set);
}

static void take_array(struct pg_counter_set *to, pg_added_counters *counters)
{
    pg_vec_push(&to->taken, *counters);
    *counters = (pg_added_counters){0};
}

void pg_counter_set_take(struct pg_counter_set *to, struct pg_counter_set *from, const uint32_t *context_ids)
{
    PG_ASSERT(!from->summed.count);
    if (context_ids)
        pg_counter_set_renumber(from, context_ids);
    take_array(to, &from->added);
    PG_EACH (counters, &from->taken)
        take_array(to, counters);
}

static size_t bucket_of(const struct summation *summation, const struct pg_added_counter *added)
{
    PG_ASSERT(added->context < summation->context_count);
    uint64_t key = summation->context_count > 1 ? added->context : added->counter.from;
    return PG_MIN(key >> summation->shift, summation->bucket_count - 1);
}

static size_t *borders_of(const struct summation *summation, size_t chunk)
{
    return summation->borders + chunk * (summation->bucket_count + 2);
}

static void order_chunk(void *context, unsigned worker, size_t index, size_t end)
{
    (void)worker, (void)end;
    const struct summation *summation = context;
    const struct counter_chunk *chunk = &summation->chunks.items[index];
    PG_AUTO_FREE pg_added_counters copy = {0};
    pg_vec_append(&copy, chunk->items, chunk->count);

    /* While a bucket is filled, its start advances to its end, which is the start of the next bucket. */
    size_t *next = borders_of(summation, index) + 1;
    PG_EACH (added, &copy)
        next[bucket_of(summation, added) + 1]++;
    for (size_t bucket = 1; bucket < summation->bucket_count; bucket++)
        next[bucket] += next[bucket - 1];
    PG_EACH (added, &copy)
        chunk->items[next[bucket_of(summation, added)]++] = *added;
}

static struct counter_chunk share_of_bucket(const struct summation *summation, size_t chunk, size_t bucket)
{
    const size_t *border = borders_of(summation, chunk) + bucket;
    return (struct counter_chunk){summation->chunks.items[chunk].items + border[0], border[1] - border[0]};
}

struct context_run {
    size_t first, count;
};

static struct context_run contexts_of_bucket(const struct summation *summation, size_t bucket)
{
    size_t first = summation->context_count > 1 ? bucket << summation->shift : 0;
    return (struct context_run){first, PG_MIN(summation->context_count - first, (size_t)1 << summation->shift)};
}

/* Collects the bucket's pairs and counts by context. `ends`, which is zeroed, gets the end of each context. */
static void gather_bucket(const struct summation *summation, size_t bucket, size_t *ends, struct pg_keyed *ret)
{
    struct context_run contexts = contexts_of_bucket(summation, bucket);
    for (size_t chunk = 0; chunk < summation->chunks.count; chunk++) {
        struct counter_chunk share = share_of_bucket(summation, chunk, bucket);
        PG_EACH (added, &share)
            ends[added->context - contexts.first + 1]++;
    }
    for (size_t i = 1; i < contexts.count; i++)
        ends[i] += ends[i - 1];
    for (size_t chunk = 0; chunk < summation->chunks.count; chunk++) {
        struct counter_chunk share = share_of_bucket(summation, chunk, bucket);
        PG_EACH (added, &share)
            ret[ends[added->context - contexts.first]++] =
                (struct pg_keyed){pg_pack(added->counter.from, added->counter.to), added->counter.count};
    }
}

/* Leaves in the set's `starts` the end of each context, counted from the start of the bucket. */
static void sum_bucket(void *context, unsigned worker, size_t index, size_t end)
{
    (void)worker, (void)end;
    const struct summation *summation = context;
    struct counter_bucket *bucket = &summation->buckets[index];
    struct context_run contexts = contexts_of_bucket(summation, index);
    PG_AUTO_FREE size_t *ends = pg_alloc(contexts.count + 1, sizeof *ends);
    PG_AUTO_FREE struct pg_keyed *pairs = pg_realloc(NULL, bucket->room, sizeof *pairs);
    gather_bucket(summation, index, ends, pairs);

    struct pg_counter *sums = summation->set->summed.items + bucket->start;
    size_t count = 0;
    for (size_t i = 0, first = 0; i < contexts.count; first = ends[i++]) {
        if (ends[i] - first > 1)
            pg_sort_keyed(pairs + first, ends[i] - first);
        for (size_t at = first; at < ends[i]; at++) {
            if (at > first && pairs[at].key == pairs[at - 1].key)
                pg_count_add(&sums[count - 1].count, pairs[at].value);
            else
                sums[count++] =
                    (struct pg_counter){(uint32_t)pairs[at].key, (uint32_t)(pairs[at].key >> 32), pairs[at].value};
        }
        if (summation->context_count > 1)
            summation->set->starts.items[contexts.first + i + 1] = count;
    }
    bucket->sums = count;
}

/* Returns the number of counters that wait. The earlier sums join them. */
static size_t list_chunks(struct summation *summation)
{
    struct pg_counter_set *set = summation->set;
    pg_counter_set_reopen(set);
    take_array(set, &set->added);

    size_t total = 0;
    PG_EACH (counters, &set->taken)
        total += counters->count;
    size_t size = PG_MAX(total / MAX_CHUNKS, CHUNK_SIZE);
    PG_EACH (counters, &set->taken)
        for (size_t at = 0; at < counters->count; at += size)
            pg_vec_push(&summation->chunks,
                        (struct counter_chunk){counters->items + at, PG_MIN(size, counters->count - at)});
    return total;
}

/* A guess from a few counters is enough, since the last bucket takes all higher addresses. */
static uint64_t guess_highest_address(const struct summation *summation)
{
    uint32_t highest = 0;
    PG_EACH (chunk, &summation->chunks)
        for (size_t at = 0; at < chunk->count; at += CHUNK_SIZE / 32)
            if (chunk->items[at].counter.from != UINT32_MAX)
                highest = PG_MAX(highest, chunk->items[at].counter.from);
    return highest;
}

static void choose_buckets(struct summation *summation, size_t total)
{
    uint64_t highest = summation->context_count > 1 ? summation->context_count - 1 : guess_highest_address(summation);
    while (highest >> summation->shift > PG_MIN(total / BUCKET_SIZE, MAX_BUCKETS - 1))
        summation->shift++;
    summation->bucket_count = (highest >> summation->shift) + 1;
    summation->borders = pg_alloc(summation->chunks.count * (summation->bucket_count + 2), sizeof *summation->borders);
    summation->buckets = pg_alloc(summation->bucket_count, sizeof *summation->buckets);
}

static void place_buckets(struct summation *summation)
{
    struct counter_bucket *buckets = summation->buckets;
    for (size_t chunk = 0; chunk < summation->chunks.count; chunk++)
        for (size_t i = 0; i < summation->bucket_count; i++)
            buckets[i].room += share_of_bucket(summation, chunk, i).count;
    for (size_t i = 1; i < summation->bucket_count; i++)
        buckets[i].start = buckets[i - 1].start + buckets[i - 1].room;
}

static void close_gaps(struct summation *summation)
{
    struct pg_counter_set *set = summation->set;
    for (size_t i = 0; i < summation->bucket_count; i++) {
        const struct counter_bucket *bucket = &summation->buckets[i];
        struct context_run contexts = contexts_of_bucket(summation, i);
        memmove(set->summed.items + set->summed.count, set->summed.items + bucket->start,
                bucket->sums * sizeof *set->summed.items);
        for (size_t at = 0; summation->context_count > 1 && at < contexts.count; at++)
            set->starts.items[contexts.first + at + 1] += set->summed.count;
        set->summed.count += bucket->sums;
    }
    set->starts.count = summation->context_count + 1;
    set->starts.items[0] = 0;
    set->starts.items[summation->context_count] = set->summed.count;
}

static void free_taken(struct pg_counter_set *set)
{
    PG_EACH (counters, &set->taken)
        free(counters->items);
    set->taken.count = 0;
}

static void summation_deinit(struct summation *summation)
{
    free(summation->chunks.items);
    free(summation->borders);
    free(summation->buckets);
}

void pg_counter_set_sum(struct pg_counter_set *set, size_t context_count, unsigned threads)
{
    if (!set->added.count && !set->taken.count && set->starts.count)
        return;
    PG_CLEANUP(summation_deinit) struct summation summation = {.set = set, .context_count = context_count};
    size_t total = list_chunks(&summation);
    choose_buckets(&summation, total);
    pg_for_slices(total > CHUNK_SIZE ? threads : 1, summation.chunks.count, 1, order_chunk, &summation);
    place_buckets(&summation);
    pg_vec_reserve(&set->summed, total);
    pg_vec_reserve(&set->starts, context_count + 1);
    pg_for_slices(threads, summation.bucket_count, 1, sum_bucket, &summation);
    close_gaps(&summation);
    free_taken(set);
}

void pg_counter_set_deinit(struct pg_counter_set *set)
{
    free_taken(set);
    free(set->added.items);
    free(set->taken.items);
    free(set->summed.items);
    free(set->starts.items);
    *set = (struct pg_counter_set){0};
}
