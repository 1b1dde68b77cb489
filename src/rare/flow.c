#include "rare/flow.h"

#include "base/count.h"

/* Short blocks seldom follow one another, so a few passes settle nearly every function. */
enum { MAX_FLOW_PASSES = 32 };

/* The terms that add up to a block's count. */
struct flow_sum {
    uint64_t known;
    uint64_t *unknown; /* one of the unknown terms */
    uint32_t unknown_count;
};

struct pg_rare_block *pg_rare_block_at(struct pg_rare_block *blocks, size_t count, uint32_t pc)
{
    size_t index;
    PG_PARTITION(index, count, blocks[index].first < pc);
    return index < count && blocks[index].first == pc ? &blocks[index] : NULL;
}

static void add_term(struct flow_sum *sum, uint64_t *term)
{
    if (*term == PG_UNKNOWN_COUNT) {
        sum->unknown = term;
        sum->unknown_count++;
    } else {
        sum->known = PG_MIN(sum->known + *term, PG_UNKNOWN_COUNT / 2);
    }
}

/* Returns whether it has learnt something. A process may end in any block, so the terms can exceed the total. */
static bool solve(const struct flow_sum *sum, uint64_t *total)
{
    if (*total == PG_UNKNOWN_COUNT) {
        if (!sum->unknown_count)
            *total = sum->known;
        return !sum->unknown_count;
    }
    if (!sum->unknown || *sum->unknown != PG_UNKNOWN_COUNT || (sum->unknown_count > 1 && sum->known < *total))
        return false;
    *sum->unknown = *total - PG_MIN(*total, sum->known);
    return true;
}

static void sum_entries(struct pg_rare_block *blocks, size_t count, struct flow_sum *ret)
{
    for (size_t i = 0; i < count; i++) {
        ret[i] = (struct flow_sum){.known = blocks[i].indirect_entries, .unknown_count = blocks[i].has_unseen_entries};
        if (i && blocks[i - 1].end == blocks[i].first)
            add_term(&ret[i], &blocks[i - 1].passed);
    }
    for (struct pg_rare_block *block = blocks; block < blocks + count; block++) {
        const struct pg_rare_block *target = pg_rare_block_at(blocks, count, block->target);
        if (target && block->flow != PG_FLOW_CALL)
            add_term(&ret[target - blocks], &block->jumped);
    }
}

static struct flow_sum sum_exits(struct pg_rare_block *block, bool calls_return)
{
    bool has_unseen_exit = block->flow == PG_FLOW_RETURN || block->flow == PG_FLOW_INDIRECT_JUMP ||
                           (block->flow == PG_FLOW_CALL && !calls_return);
    struct flow_sum sum = {.unknown_count = has_unseen_exit};
    add_term(&sum, &block->passed);
    add_term(&sum, &block->jumped);
    return sum;
}

static void propagate(struct pg_rare_block *blocks, size_t count, struct flow_sum *entries, bool calls_return)
{
    bool has_learnt = true;
    for (int pass = 0; has_learnt && pass < MAX_FLOW_PASSES; pass++) {
        has_learnt = false;
        sum_entries(blocks, count, entries);
        for (size_t i = 0; i < count; i++) {
            has_learnt |= solve(&entries[i], &blocks[i].count);
            struct flow_sum exits = sum_exits(&blocks[i], calls_return);
            has_learnt |= solve(&exits, &blocks[i].count);
        }
    }
}

void pg_rare_complete_flow(struct pg_rare_block *blocks, size_t count)
{
    for (struct pg_rare_block *block = blocks; block < blocks + count; block++) {
        if (block->flow != PG_FLOW_CONDITIONAL && block->flow != PG_FLOW_JUMP)
            block->jumped = 0;
        if (block->flow == PG_FLOW_JUMP || block->flow == PG_FLOW_INDIRECT_JUMP || block->flow == PG_FLOW_RETURN)
            block->passed = 0;
    }

    /* A call may throw or exit, so the guess that it returns comes second. */
    PG_AUTO_FREE struct flow_sum *entries = pg_alloc(count, sizeof *entries);
    propagate(blocks, count, entries, false);
    propagate(blocks, count, entries, true);

    sum_entries(blocks, count, entries);
    for (size_t i = 0; i < count; i++)
        if (blocks[i].count == PG_UNKNOWN_COUNT && blocks[i].has_unseen_entries)
            blocks[i].count = PG_MAX(entries[i].known, sum_exits(&blocks[i], true).known);
    propagate(blocks, count, entries, true);

    sum_entries(blocks, count, entries);
    for (size_t i = 0; i < count; i++) {
        struct pg_rare_block *block = &blocks[i];
        if (block->count == PG_UNKNOWN_COUNT)
            block->count = PG_MAX(entries[i].known, sum_exits(block, true).known);
        block->passed = block->passed == PG_UNKNOWN_COUNT ? 0 : block->passed;
        block->jumped = block->jumped == PG_UNKNOWN_COUNT ? 0 : block->jumped;
    }
}
