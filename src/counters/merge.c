#include "counters/merge.h"

/* Adds the contexts of `from` to `to`, and returns their ids there in an array that the caller frees. */
static uint32_t *add_contexts(struct pg_trie *to, const struct pg_trie *from)
{
    PG_AUTO_FREE uint32_t *ids = pg_alloc(pg_trie_size(from), sizeof *ids);
    for (size_t id = 1; id < pg_trie_size(from); id++)
        ids[id] = pg_trie_child(to, ids[from->nodes.items[id].parent], from->nodes.items[id].label);
    uint32_t *result = ids;
    ids = NULL;
    return result;
}

static bool is_empty(const struct pg_counters *counters)
{
    return !counters->contexts.nodes.count && !counters->ledger.read && !pg_counter_set_waiting(&counters->branches) &&
           !counters->traces.all.count;
}

void pg_counters_take(struct pg_counters *to, struct pg_counters *from)
{
    if (is_empty(to)) {
        pg_counters_deinit(to);
        *to = *from;
        *from = (struct pg_counters){0};
        return;
    }
    PG_AUTO_FREE uint32_t *ids = add_contexts(&to->contexts, &from->contexts);
    pg_counter_set_take(&to->ranges, &from->ranges, ids);
    pg_counter_set_take(&to->branches, &from->branches, ids);
    pg_first_times_merge(&to->first_times, &from->first_times);
    pg_tally_take(&to->traces, &from->traces);
    pg_tally_take(&to->mispredictions, &from->mispredictions);
    pg_ledger_add(&to->ledger, &from->ledger);
    pg_counters_deinit(from);
}
