/* A cache of decoded basic blocks.
 *
 * A block keeps the bytes that it was decoded from, and is used only where the same bytes are found. They are compared
 * once in each generation of the memory's copy: once in a window, and again after the window has written to its code.
 * So no change of code or of process can leave a block stale. A block does not depend on its address, so the processes
 * of one program share their blocks wherever they are loaded. */
#pragma once

#include "record/software/memory_copy.h"
#include "record/software/x86_64/step.h"

/* The bytes of its instructions follow the last step. Only the last step can be a branch. */
struct pg_x86_block {
    uint64_t address, generation; /* where and when its bytes were last found */
    uint64_t run_in;              /* the generation in which it ran last */
    uint32_t successors[2];       /* the blocks that followed it last, without and with a branch */
    uint32_t next_in_bucket;
    uint16_t step_count, size;
    struct pg_x86_step steps[];
};

enum { PG_BLOCK_WORDS = 1 << 20, PG_BLOCK_BUCKETS = 1 << 15 };

/* Start from a zeroed one. Blocks are named by their index in `words`. Index 0 is an empty block that matches nothing.
 * When there is no room left, all blocks are forgotten. */
struct pg_x86_blocks {
    uint32_t used_words;
    uint32_t by_address[PG_BLOCK_BUCKETS]; /* for each hash of an address, the block that was last found there */
    uint32_t by_content[PG_BLOCK_BUCKETS]; /* chains, by a hash of the offset in the page and the first bytes */
    uint64_t words[PG_BLOCK_WORDS];
};

static inline struct pg_x86_block *pg_x86_block_at(struct pg_x86_blocks *blocks, uint32_t index)
{
    return (struct pg_x86_block *)&blocks->words[index];
}

/* The block that starts at `address`, or NULL if the instruction there cannot be emulated. *link is a guess at the
 * block, and is corrected. Native steps are loaded into `native`. Any block that was found earlier may be gone. */
struct pg_x86_block *pg_x86_blocks_find(struct pg_x86_blocks *blocks, struct pg_memory_copy *memory,
                                        struct pg_native *native, uint64_t address, uint32_t *link);
