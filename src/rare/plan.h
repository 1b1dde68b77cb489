/* Plans how some functions of a binary count their own basic blocks, and reads the result.
 *
 * A stretch is a run of blocks that execution can enter only at its start. Its first bytes become a jump to a copy,
 * which counts each block and leaves by a jump to the original code. So every address that a program can learn stays as
 * it is: those of functions and labels, and return addresses.
 *
 *     original                      copy
 *     A:  test %rdi, %rdi    --->   count A;  test %rdi, %rdi
 *         je C                      je C
 *     B:  call f                    count B;  push the address of C;  jmp f
 *     C:  ret                       too short for a jump, so flow.h finds its count
 */
#pragma once

#include "binary/binary.h"
#include "counters/rare_counts.h"
#include "rare/flow.h"
#include "rare/host.h"

struct pg_planned_function {
    struct pg_range range;
    uint64_t sampled; /* as in pg_rare_function */
    uint32_t first_block, block_count;
};

/* Start from a zeroed one, with the binary, its hash and the functions' `range` and `sampled` set. */
struct pg_counting_plan {
    const struct pg_binary *binary;
    uint64_t code_hash;
    PG_VEC(struct pg_planned_function) functions; /* rising; each starts one of the code's symbol ranges */
    PG_VEC(struct pg_rare_block) blocks;
    PG_VEC(struct pg_rare_patch) patches;
    struct pg_rare_copies copies;
};

/* Removes the functions that it cannot be sure of. Returns false if it can be sure of none. */
bool pg_counting_plan_make(struct pg_counting_plan *plan);

/* Appends the functions that have run. `counts` holds the counters and the table, as shared.h describes them. */
void pg_counting_plan_read(struct pg_counting_plan *plan, const void *counts, struct pg_rare_binary *ret);

void pg_counting_plan_deinit(struct pg_counting_plan *plan);
