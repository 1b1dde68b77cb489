/* The contents of .llvm_bb_addr_map. Whatever is accepted must lie in the text, and can be counted. */
#include "target.h"
#include "writer/propeller/block_counts.h"

enum { TEXT_SIZE = 1 << 16, STEP = 97 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    PG_CLEANUP(pg_block_map_deinit) struct pg_block_map map = {0};
    struct pg_str bytes = {(const char *)data, size};
    struct pg_error *error = pg_block_map_decode(&map, bytes, (struct pg_text){.size = TEXT_SIZE}, "fuzz");
    if (error) {
        pg_error_destroy(error);
        return 0;
    }
    size_t blocks = 0;
    PG_EACH (function, &map.functions) {
        if (function->first_block != blocks || !function->block_count)
            abort();
        blocks += function->block_count;
    }
    PG_AUTO_COUNTERS struct pg_counters counters = {0};
    PG_EACH (block, &map.blocks) {
        if (block->range.start > block->range.end || block->range.end > TEXT_SIZE || blocks != map.blocks.count)
            abort();
        pg_counter_add(&counters.ranges, 0, block->range.start, block->range.start + block->id % STEP, 1);
        const struct pg_mapped_block *target = block->id < blocks ? &map.blocks.items[block->id] : block;
        pg_counter_add(&counters.branches, 0, block->range.end - 1, target->range.start, 1);
    }
    pg_counters_sum(&counters, 1);
    PG_CLEANUP(pg_block_counts_deinit) struct pg_block_counts counts = {0};
    pg_block_counts_init(&counts, &map, &(struct pg_code){0}, &counters, &counters.ledger);
    if (counters.ledger.kept + pg_ledger_dropped(&counters.ledger) != blocks)
        abort();
    return 0;
}
