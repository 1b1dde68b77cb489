#include "profgen/coverage.h"

void pg_coverage_sum(struct pg_coverage *coverage, struct pg_counter_slice ranges)
{
    PG_EACH (range, &ranges)
        pg_coverage_add(coverage, range->from, range->to + 1, range->count);
    pg_sort_keyed(coverage->edges.items, coverage->edges.count);
    coverage->runs.count = 0;
    unsigned __int128 sum = 0;
    size_t open = 0;
    uint32_t start = 0;
    PG_EACH (edge, &coverage->edges) {
        uint32_t pc = (uint32_t)(edge->key / 2);
        if (open && start < pc)
            pg_vec_push(&coverage->runs, (struct pg_run){start, pc, (uint64_t)PG_MIN(sum, UINT64_MAX)});
        start = pc;
        open = edge->key & 1 ? open + 1 : open - 1;
        sum = edge->key & 1 ? sum + edge->value : sum - edge->value;
    }
    coverage->edges.count = 0;
}

void pg_coverage_deinit(struct pg_coverage *coverage)
{
    free(coverage->edges.items);
    free(coverage->runs.items);
}
