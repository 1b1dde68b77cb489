/* The basic blocks of a counted function, and the counts of those that are too short for a patch.
 *
 * What flows into a block flows out of it. So where one term of such a sum is unknown, the others give it. */
#pragma once

#include "arch/arch.h"
#include "binary/text.h"

#define PG_UNKNOWN_COUNT UINT64_MAX

struct pg_rare_block {
    uint32_t first, last, end; /* the pcs of its first and last instruction, and of the byte after that */
    uint32_t target;           /* of the last instruction, if that is a direct branch into the text; or PG_EXTERNAL */
    enum pg_flow flow;         /* of the last instruction */
    bool is_entered;           /* by something other than the block before */
    bool has_unseen_entries;   /* by something other than the block before and the function's direct jumps */
    bool is_pinned;            /* it is a single instruction that cannot be copied */
    bool has_counter, has_exit_counter; /* the second counts how often its conditional jump is not taken */

    uint64_t count, passed, jumped; /* how often it ran, went on to the next block, and took its direct jump */
    uint64_t indirect_entries;      /* those that were noted; there may have been more */
};

/* The block that starts at pc, or NULL. The blocks rise. */
struct pg_rare_block *pg_rare_block_at(struct pg_rare_block *blocks, size_t count, uint32_t pc);

/* Replaces every PG_UNKNOWN_COUNT in `count`, `passed` and `jumped`. What the sums leave open gets the least value that
 * they allow. */
void pg_rare_complete_flow(struct pg_rare_block *blocks, size_t count);
