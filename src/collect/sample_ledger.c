#include "collect/sample_ledger.h"

void pg_takers_deinit(struct pg_takers *takers)
{
    pg_trie_deinit(&takers->sets);
    free(takers->samples.items);
}

/* A sample that touches two mappings of the binary, of which one is on trial, is taken twice and so is read twice. */
static void enter_takers(struct pg_ledger *ledger, const struct pg_tracked_list *list, const struct pg_tracked *own,
                         const struct pg_takers *takers)
{
    PG_AUTO_FREE uint32_t *times_taken = pg_alloc(takers->samples.count + 1, sizeof *times_taken);
    for (size_t set = 0; set < takers->samples.count; set++) {
        if (set) {
            struct pg_trie_node node = takers->sets.nodes.items[set];
            const struct pg_tracked *taker = list->items[node.label];
            times_taken[set] = times_taken[node.parent] + ((taker->trial_of ?: taker) == own && !taker->trial_failed);
        }
        if (times_taken[set])
            pg_count_add(&ledger->read, pg_count_times(takers->samples.items[set], times_taken[set] - 1));
        else
            pg_ledger_drop(ledger, PG_DROP_SAMPLE_OUTSIDE_BINARY, takers->samples.items[set]);
    }
}

uint64_t pg_samples_read(uint64_t given, const struct pg_recording_stats *withheld)
{
    pg_count_add(&given, withheld->without_branches);
    pg_count_add(&given, withheld->other_process);
    pg_count_add(&given, withheld->other_event);
    return given;
}

struct pg_ledger pg_sample_ledger(const struct pg_tracked_list *list, const struct pg_tracked *own,
                                  const struct pg_takers *takers, uint64_t given,
                                  const struct pg_recording_stats *withheld)
{
    struct pg_ledger ledger = {.read = pg_samples_read(given, withheld), .kept = own->stats.used};
    pg_ledger_drop(&ledger, PG_DROP_NO_BRANCHES, withheld->without_branches);
    pg_ledger_drop(&ledger, PG_DROP_OTHER_PROCESS, withheld->other_process);
    pg_ledger_drop(&ledger, PG_DROP_OTHER_EVENT, withheld->other_event);
    pg_ledger_drop(&ledger, PG_DROP_ENTRY_OR_EXIT, own->stats.in_prolog);
    pg_ledger_drop(&ledger, PG_DROP_NO_CALL_STACK, own->stats.without_stack);
    for (unsigned i = 0; i < list->threads; i++)
        enter_takers(&ledger, list, own, &takers[i]);
    return ledger;
}
