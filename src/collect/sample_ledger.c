#include "collect/sample_ledger.h"

struct pg_ledger pg_sample_ledger(const struct pg_collection *collection, const struct pg_unwind_stats *own)
{
    struct pg_ledger ledger = {.kept = own->used};
    pg_ledger_drop(&ledger, PG_DROP_NO_BRANCHES, collection->stats.without_branches);
    pg_ledger_drop(&ledger, PG_DROP_OTHER_PROCESS, collection->stats.other_process);
    pg_ledger_drop(&ledger, PG_DROP_OTHER_EVENT, collection->stats.other_event);
    uint64_t offered = collection->samples;
    ledger.read = pg_ledger_dropped(&ledger);
    pg_count_add(&ledger.read, offered);

    uint64_t touching = own->used;
    pg_count_add(&touching, own->in_prolog);
    pg_count_add(&touching, own->without_stack);
    pg_ledger_drop(&ledger, PG_DROP_ENTRY_OR_EXIT, own->in_prolog);
    pg_ledger_drop(&ledger, PG_DROP_NO_CALL_STACK, own->without_stack);
    pg_ledger_drop(&ledger, PG_DROP_SAMPLE_OUTSIDE_BINARY, offered - PG_MIN(touching, offered));
    return ledger;
}
