/* Infers counters from samples that have only an address, and perhaps a call stack.
 *
 * Such samples measure time, but a profile counts executions. All instructions of a basic block run equally often, so
 * the block's samples for each instruction are a first estimate of that. It is too high where instructions are slow,
 * and mere noise where a block is short. What corrects it is that control enters a block, or a function, as often as it
 * leaves. That gives an equation for each end of each block, and balance.h moves the estimates until these nearly hold.
 * A long block has more samples behind its estimate, so its estimate is changed less.
 *
 *     A: 10 instructions, 100 samples ──▶ B: 2 instructions, no sample ──▶ C: 10 instructions, 100 samples
 *
 * If nothing else leaves A or enters C, then B ran as often as they did, and gets a count although it has no sample. */
#pragma once

#include "binary/code.h"
#include "counters/counters.h"

/* A zeroed struct is empty. */
struct pg_address_samples {
    struct pg_tally hits; /* `from` is the sampled instruction */

    /* The neighbouring frames of call stacks. `from` is the call, and `to` the start of the function that ran below it,
     * or PG_EXTERNAL. */
    struct pg_tally calls;
};

/* Adds ranges and branches to counters without contexts, and appends the number of samples in each block that has any.
 * It sorts the samples. */
void pg_infer_counters(struct pg_address_samples *samples, const struct pg_code *code, struct pg_counters *counters,
                       pg_u64s *ret_block_samples);

static inline void pg_address_samples_deinit(struct pg_address_samples *samples)
{
    pg_tally_deinit(&samples->hits);
    pg_tally_deinit(&samples->calls);
}
