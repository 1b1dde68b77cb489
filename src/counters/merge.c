/* The tries are merged in pairs, as in a tournament: first that of part 1 into part 0's and that of 3 into 2's, then
 * that of 2 into 0's, and so on. Part n thus goes into the part whose number is n without its lowest bit. The counters
 * stay where they are until the end, when each part follows its contexts through those steps. */
#include "counters/merge.h"

#include "base/threads.h"

/* Less work than so many counters is not worth starting a thread for. */
enum { COUNTERS_PER_THREAD = 16 << 10 };

struct merged_part {
    struct pg_counters *counters;
    size_t own_contexts; /* before other parts' were added to its trie */
    uint32_t *ids;       /* of its contexts in the trie that they were merged into */
};

struct counter_merge {
    struct merged_part *parts;
    size_t count;
    size_t distance; /* between the two parts of a pair in this round */
};

static void counter_merge_deinit(struct counter_merge *merge)
{
    for (size_t i = 0; i < merge->count; i++)
        free(merge->parts[i].ids);
    free(merge->parts);
}

static struct pg_error *merge_pair(void *context, size_t pair)
{
    const struct counter_merge *merge = context;
    struct merged_part *first = &merge->parts[2 * pair * merge->distance], *second = first + merge->distance;
    struct pg_trie *to = &first->counters->contexts, *from = &second->counters->contexts;
    second->ids = pg_alloc(pg_trie_size(from), sizeof *second->ids);
    for (size_t id = 1; id < pg_trie_size(from); id++)
        second->ids[id] = pg_trie_child(to, second->ids[from->nodes.items[id].parent], from->nodes.items[id].label);
    pg_trie_deinit(from);

    PG_EACH (first_time, &second->counters->first_times.all)
        pg_first_times_note(&first->counters->first_times, (uint32_t)first_time->key, first_time->value);
    pg_tally_take(&first->counters->traces, &second->counters->traces);
    pg_tally_take(&first->counters->mispredictions, &second->counters->mispredictions);
    pg_ledger_add(&first->counters->ledger, &second->counters->ledger);
    return NULL;
}

/* Each part but the first has two tasks: its ranges and its branches. */
static struct pg_error *renumber(void *context, size_t task)
{
    const struct counter_merge *merge = context;
    size_t number = 1 + task / 2;
    const struct merged_part *part = &merge->parts[number];
    if (part->own_contexts == 1)
        return NULL;
    PG_AUTO_FREE uint32_t *ids = pg_alloc(part->own_contexts, sizeof *ids);
    memcpy(ids, part->ids, part->own_contexts * sizeof *ids);
    while ((number &= number - 1))
        for (size_t i = 0; i < part->own_contexts; i++)
            ids[i] = merge->parts[number].ids[ids[i]];
    pg_counter_set_renumber(task % 2 ? &part->counters->branches : &part->counters->ranges, ids);
    return NULL;
}

struct pg_error *pg_counters_merge(struct pg_counters *to, struct pg_counters *const *parts, size_t count,
                                   unsigned threads)
{
    /* Empty counters can simply become the first part. */
    if (count && !to->contexts.nodes.count && !to->ledger.read && !pg_counter_set_waiting(&to->branches) &&
        !to->traces.all.count) {
        pg_counters_deinit(to);
        *to = *parts[0];
        *parts[0] = (struct pg_counters){0};
        parts++;
        count--;
    }
    PG_CLEANUP(counter_merge_deinit) struct counter_merge merge = {.distance = 1};
    merge.parts = pg_alloc(count + 1, sizeof *merge.parts);
    merge.count = count + 1;
    size_t counters = 0;
    for (size_t i = 0; i < merge.count; i++) {
        struct pg_counters *part = i ? parts[i - 1] : to;
        merge.parts[i] = (struct merged_part){.counters = part, .own_contexts = pg_trie_size(&part->contexts)};
        counters += part->branches.added.count;
    }
    threads = (unsigned)PG_MIN(threads, 1 + counters / COUNTERS_PER_THREAD);
    for (; merge.distance < merge.count; merge.distance *= 2)
        PG_TRY(pg_parallel(threads, (count + merge.distance) / (2 * merge.distance), merge_pair, &merge));
    PG_TRY(pg_parallel(threads, 2 * count, renumber, &merge));
    for (size_t i = 0; i < count; i++) {
        pg_counter_set_take(&to->ranges, &parts[i]->ranges, NULL);
        pg_counter_set_take(&to->branches, &parts[i]->branches, NULL);
        pg_counters_deinit(parts[i]);
    }
    return NULL;
}
