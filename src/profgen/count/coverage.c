#include "profgen/count/coverage.h"

#include "base/assert.h"
#include "base/heap.h"

void pg_coverage_sum(struct pg_coverage *coverage, struct pg_counter_slice ranges)
{
    pg_keyeds *open = &coverage->open;
    coverage->ranges.count = open->count = 0;
    unsigned __int128 sum = 0;
    uint32_t pc = 0;
    for (size_t next = 0; next < ranges.count || open->count;) {
        bool opens = next < ranges.count && (!open->count || ranges.items[next].from < open->items[0].key);
        uint32_t border = opens ? ranges.items[next].from : (uint32_t)open->items[0].key;
        PG_ASSERT(pc <= border);
        if (open->count && pc < border)
            pg_vec_push(&coverage->ranges, (struct pg_counted_range){{pc, border}, (uint64_t)PG_MIN(sum, UINT64_MAX)});
        pc = border;
        if (opens) {
            sum += ranges.items[next].count;
            pg_heap_push(open, (struct pg_keyed){ranges.items[next].to + 1, ranges.items[next].count});
            next++;
        } else {
            sum -= pg_heap_pop(open).value;
        }
    }
}

size_t pg_coverage_from(const struct pg_coverage *coverage, uint32_t pc)
{
    size_t at;
    PG_PARTITION(at, coverage->ranges.count, coverage->ranges.items[at].range.end <= pc);
    return at;
}

size_t pg_coverage_near(const struct pg_coverage *coverage, size_t guess, uint32_t pc)
{
    enum { NEAR = 16 };
    const struct pg_counted_range *ranges = coverage->ranges.items;
    size_t first = guess - PG_MIN(guess, NEAR), end = PG_MIN(guess + NEAR, coverage->ranges.count), at;
    if (first >= end || ranges[first].range.end > pc || ranges[end - 1].range.end <= pc)
        return pg_coverage_from(coverage, pc);
    PG_PARTITION(at, end - first, ranges[first + at].range.end <= pc);
    return first + at;
}

void pg_coverage_deinit(struct pg_coverage *coverage)
{
    free(coverage->ranges.items);
    free(coverage->open.items);
}
