#include "writer/propeller/block_counts.h"

#define NO_BLOCK UINT32_MAX

struct block_counting {
    struct pg_block_counts *counts;
    const struct pg_mapped_block *blocks;
    const struct pg_code *code;
    pg_keyeds by_start;  /* the blocks that are not empty */
    uint32_t *functions; /* by block */
};

static void block_counting_deinit(struct block_counting *counting)
{
    free(counting->by_start.items);
    free(counting->functions);
}

static bool is_empty(const struct pg_mapped_block *block)
{
    return block->range.start == block->range.end;
}

/* Where the linker folded equal functions, the last of them gets the counts. */
static uint32_t block_at(const struct block_counting *counting, uint32_t pc)
{
    size_t after;
    PG_PARTITION(after, counting->by_start.count, counting->by_start.items[after].key <= pc);
    uint32_t block = after ? (uint32_t)counting->by_start.items[after - 1].value : NO_BLOCK;
    return block != NO_BLOCK && pc < counting->blocks[block].range.end ? block : NO_BLOCK;
}

static bool falls_into(const struct block_counting *counting, uint32_t block)
{
    return block && counting->functions[block - 1] == counting->functions[block] &&
           counting->blocks[block - 1].can_fall_through &&
           counting->blocks[block - 1].range.end <= counting->blocks[block].range.start;
}

static void add_edge(const struct block_counting *counting, uint32_t from, uint32_t to, uint64_t count)
{
    if (from != to)
        pg_tally_add(&counting->counts->edges, (struct pg_tally_key){.from = from, .to = to}, count);
}

/* An empty block has the address of the next one, so control may have come through it. Left without counts, it would be
 * split off as cold. Returns the first of those before this block, or else the block itself. */
static uint32_t enter_through_empty(const struct block_counting *counting, uint32_t block, uint64_t count)
{
    for (; falls_into(counting, block) && is_empty(&counting->blocks[block - 1]); block--) {
        add_edge(counting, block - 1, block, count);
        pg_count_add(&counting->counts->by_block[block - 1], count);
    }
    return block;
}

/* Returns whether the map has the range. */
static bool count_range(const struct block_counting *counting, const struct pg_counter *range)
{
    /* A call that ends its block returns to the padding before the next. */
    uint32_t first = block_at(counting, range->from), last = block_at(counting, range->to), block = last;
    if (last == NO_BLOCK)
        return false;
    pg_count_add(&counting->counts->by_block[last], range->count);
    pg_count_add(&counting->counts->ranges_by_function[counting->functions[last]], range->count);
    for (; block != first && falls_into(counting, block) && counting->blocks[block - 1].range.end > range->from;
         block--) {
        add_edge(counting, block - 1, block, range->count);
        pg_count_add(&counting->counts->by_block[block - 1], range->count);
    }
    return true;
}

/* After a return to the end of a block, control falls into the next block. */
static void count_return(const struct block_counting *counting, const struct pg_counter *branch, size_t block_count)
{
    uint32_t block = block_at(counting, branch->to - 1);
    if (block == NO_BLOCK || counting->blocks[block].range.end != branch->to ||
        !pg_code_returns_to(counting->code, branch->to))
        return;
    pg_count_add(&counting->counts->by_block[block], branch->count);
    while (++block < block_count && falls_into(counting, block) && !counting->blocks[block].is_landing_pad) {
        add_edge(counting, block - 1, block, branch->count);
        if (!is_empty(&counting->blocks[block]))
            break;
    }
}

static void count_jump_or_call(const struct block_counting *counting, const struct pg_counter *branch, bool is_call)
{
    uint32_t from = block_at(counting, branch->from), to = block_at(counting, branch->to);
    if (from == NO_BLOCK || to == NO_BLOCK)
        return;
    struct pg_tally_key call = {.from = counting->functions[from], .to = counting->functions[to]};
    if (call.from != call.to)
        pg_tally_add(&counting->counts->calls, call, branch->count);
    else if (!is_call && counting->blocks[to].range.start == branch->to)
        add_edge(counting, from, enter_through_empty(counting, to, branch->count), branch->count);
}

static void index_blocks(struct block_counting *counting, const struct pg_block_map *map)
{
    counting->functions = pg_alloc(map->blocks.count, sizeof *counting->functions);
    PG_EACH (function, &map->functions) {
        for (uint32_t block = function->first_block; block < function->first_block + function->block_count; block++) {
            counting->functions[block] = (uint32_t)(function - map->functions.items);
            if (!is_empty(&counting->blocks[block]))
                pg_vec_push(&counting->by_start, (struct pg_keyed){counting->blocks[block].range.start, block});
        }
    }
    pg_sort_keyed(counting->by_start.items, counting->by_start.count);
}

void pg_block_counts_init(struct pg_block_counts *counts, const struct pg_block_map *map, const struct pg_code *code,
                          const struct pg_counters *counters, struct pg_ledger *ledger)
{
    PG_CLEANUP(block_counting_deinit) struct block_counting counting = {
        .counts = counts, .blocks = map->blocks.items, .code = code};
    counts->by_block = pg_alloc(map->blocks.count, sizeof *counts->by_block);
    counts->ranges_by_function = pg_alloc(map->functions.count, sizeof *counts->ranges_by_function);
    index_blocks(&counting, map);
    PG_EACH (range, &counters->ranges.summed) {
        if (count_range(&counting, range))
            pg_count_add(&ledger->kept, range->count);
        else
            pg_ledger_drop(ledger, PG_DROP_NO_BLOCK_MAP, range->count);
    }
    PG_EACH (branch, &counters->branches.summed) {
        enum pg_flow flow = pg_code_flow(code, branch->from);
        if (flow == PG_FLOW_RETURN || branch->from == PG_EXTERNAL)
            count_return(&counting, branch, map->blocks.count);
        else
            count_jump_or_call(&counting, branch, flow == PG_FLOW_CALL);
    }

    /* No range follows a sample's newest branch or precedes its oldest, but both ends of an edge have run. */
    PG_EACH (edge, &counts->edges.all) {
        counts->by_block[edge->key.from] = PG_MAX(counts->by_block[edge->key.from], edge->count);
        counts->by_block[edge->key.to] = PG_MAX(counts->by_block[edge->key.to], edge->count);
    }
    pg_tally_sort(&counts->edges);
    pg_tally_sort(&counts->calls);
}

void pg_block_counts_deinit(struct pg_block_counts *counts)
{
    free(counts->by_block);
    free(counts->ranges_by_function);
    pg_tally_deinit(&counts->edges);
    pg_tally_deinit(&counts->calls);
}

void pg_counted_blocks_deinit(struct pg_counted_blocks *blocks)
{
    pg_block_counts_deinit(&blocks->counts);
    pg_block_map_deinit(&blocks->map);
}
