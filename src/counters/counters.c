#include "counters/counters.h"

#include "base/count.h"
#include "base/threads.h"

static void group_by_context(const struct pg_counter_set *tally, size_t contexts, size_t *ends, struct pg_keyed *ret)
{
    PG_EACH (entry, &tally->added)
        ends[entry->context + 1]++;
    for (size_t i = 1; i < contexts; i++)
        ends[i] += ends[i - 1];
    PG_EACH (entry, &tally->added)
        ret[ends[entry->context]++] =
            (struct pg_keyed){pg_pack(entry->counter.from, entry->counter.to), entry->counter.count};
}

static struct pg_error *settle(void *context, size_t which)
{
    struct pg_counters *counters = context;
    struct pg_counter_set *tally = which ? &counters->branches : &counters->ranges;
    size_t contexts = pg_trie_size(&counters->contexts);
    for (uint32_t i = 0; i + 1 < tally->starts.count; i++) {
        struct pg_counter_slice spans = pg_counters_in(tally, i);
        PG_EACH (span, &spans)
            pg_counter_add(tally, i, span->from, span->to, span->count);
    }
    PG_AUTO_FREE size_t *ends = pg_alloc(contexts + 1, sizeof *ends);
    PG_AUTO_FREE struct pg_keyed *grouped = pg_realloc(NULL, tally->added.count, sizeof *grouped);
    group_by_context(tally, contexts, ends, grouped);

    /* The sums take over the memory of the entries, which is at least as large. */
    free(tally->summed.items);
    struct pg_counter *sums = tally->summed.items =
        tally->added.items ? (struct pg_counter *)tally->added.items : pg_alloc(1, sizeof *sums);
    tally->summed.capacity = tally->added.capacity;
    memset(&tally->added, 0, sizeof tally->added);
    pg_vec_extend(&tally->starts, contexts + 1);
    size_t count = 0;
    for (size_t i = 0, first = 0; i < contexts; first = ends[i++]) {
        pg_sort_keyed(grouped + first, ends[i] - first);
        for (size_t at = first; at < ends[i]; at++) {
            if (at > first && grouped[at].key == grouped[at - 1].key)
                pg_count_add(&sums[count - 1].count, grouped[at].value);
            else
                sums[count++] = (struct pg_counter){(uint32_t)grouped[at].key, (uint32_t)(grouped[at].key >> 32),
                                                    grouped[at].value};
        }
        tally->starts.items[i + 1] = count;
    }
    tally->summed.count = count;
    return NULL;
}

struct pg_error *pg_counters_sum(struct pg_counters *counters, unsigned threads)
{
    return pg_parallel(threads, 2, settle, counters);
}

static void tally_deinit(struct pg_counter_set *tally)
{
    free(tally->added.items);
    free(tally->summed.items);
    free(tally->starts.items);
}

void pg_counters_deinit(struct pg_counters *counters)
{
    pg_trie_deinit(&counters->contexts);
    pg_frames_deinit(&counters->frames);
    pg_names_deinit(&counters->names);
    tally_deinit(&counters->ranges);
    tally_deinit(&counters->branches);
    pg_first_times_deinit(&counters->first_times);
    *counters = (struct pg_counters){0};
}
