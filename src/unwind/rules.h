/* The rules of virtual unwinding: what a branch says about the call stack before it.
 *
 * A sample has one call stack, that of its last moment, and the taken branches that led there. Going from the newest
 * branch to the oldest, the unwinder undoes each one: before a call, the stack did not have that call; before a return,
 * it had the call that was returned to. This gives each branch its own stack, and also each range: the code that ran
 * straight from a branch's target to the source of the next newer branch.
 *
 *   main:  10  call f       f:  20  call g       g:  30  nop
 *                               21  nop              31  ret
 *                               26  jmp 28
 *                               28  nop
 *
 * Take a sample at 28 with the stack [10] and the branches 26->28, 31->21, 20->30 and 10->20.
 *
 *   state after the branch        branch    kind      counts the range      state before the branch
 *   stack [10],     no source     26->28    jump      none                  stack [10],     source 26
 *   stack [10],     source 26     31->21    return    21..26 in [10]        stack [10, 20], source 31
 *   stack [10, 20], source 31     20->30    call      30..31 in [10, 20]    stack [10],     source 20
 *   stack [10],     source 20     10->20    call      20..20 in [10]        stack [],       source 10
 *
 * Each row leads from the state on its left to the next state, on its right, which is earlier in the program's time.
 * The range counts under the stack on the left, and the branch under the one on the right.
 *
 * These invariants hold. Test builds assert 2 and 5 in pg_undo_branch, and 1 when the transitions are counted.
 * 1. The next state depends on nothing but the state and the branch. That is why the automaton may remember it.
 * 2. The next stack is the same, or has one call more or less, or is the lost stack.
 * 3. The stack is lost at a range that cannot have run, and stays lost for the rest of the sample.
 * 4. The next state's source is the branch's, except that a branch with both ends outside changes nothing.
 * 5. Without stacks, the stack is always the empty one. */
#pragma once

#include "binary/code.h"
#include "unwind/stack_trie.h"

/* The next three are values that no pc takes. PG_EXTERNAL, which stands for all other binaries, is another. */

/* The source of a walk's first state, at which no range ends. */
#define PG_NO_NEWER_BRANCH (PG_EXTERNAL - 1)

/* Takes the place of the call in a stack, after a return whose target follows no call. */
#define PG_NO_CALL (PG_EXTERNAL - 2)

/* The only element of the lost stack. Its ranges count without callers; PG_DROP_STACK_LOST is not about them. */
#define PG_STACK_LOST (PG_EXTERNAL - 3)

/* A taken branch as pcs, in the layout that pg_window_translate gives a struct pg_branch. */
struct pg_pc_branch {
    uint32_t from, to;
};

/* Where the unwinder stands between two branches of a sample. */
struct pg_unwind_state {
    uint32_t source; /* of the newer branch: an instruction, PG_EXTERNAL or PG_NO_NEWER_BRANCH */
    uint32_t stack;  /* an id of the rules' `stacks` */
};

/* Each thread has rules of its own, which share the trie of stacks. They own no memory. */
struct pg_unwind_rules {
    const struct pg_code *code;
    struct pg_context_adder stacks; /* its trie is NULL without stacks */
    uint32_t lost_stack;
};

/* `stacks` is NULL for unwinding without stacks. It and the code must outlive the rules. */
struct pg_unwind_rules pg_unwind_rules_for(const struct pg_code *code, struct pg_context_trie *stacks);

/* The branch with PG_EXTERNAL for each end that is no instruction of the binary, such as one in its PLT. */
static inline struct pg_pc_branch pg_between_instructions(const struct pg_code *code, struct pg_pc_branch branch)
{
    return (struct pg_pc_branch){pg_code_flow(code, branch.from) ? branch.from : PG_EXTERNAL,
                                 pg_code_flow(code, branch.to) ? branch.to : PG_EXTERNAL};
}

/* Whether there is a range from a branch's target to a state's source that has at least one end in the binary. */
static inline bool pg_range_touches_binary(uint32_t target, uint32_t source)
{
    return source != PG_NO_NEWER_BRANCH && (target != PG_EXTERNAL || source != PG_EXTERNAL);
}

/* Whether such a range lies wholly in the binary, and can have run without a taken branch. */
static inline bool pg_range_is_possible(const struct pg_code *code, uint32_t target, uint32_t source)
{
    return target != PG_EXTERNAL && source != PG_EXTERNAL && pg_code_falls_through(code, target, source);
}

/* The state before the branch was taken. It may add to the rules' stacks. */
struct pg_unwind_state pg_undo_branch(struct pg_unwind_rules *rules, struct pg_unwind_state state,
                                      struct pg_pc_branch branch);

/* Starts to fetch the memory that pg_undo_branch will need. */
__attribute__((always_inline)) static inline void
pg_prefetch_for_undoing(const struct pg_unwind_rules *rules, struct pg_unwind_state state, struct pg_pc_branch branch)
{
    pg_code_prefetch(rules->code, branch.from);
    pg_code_prefetch(rules->code, branch.to);
    if (rules->stacks.trie)
        __builtin_prefetch(pg_context_at(rules->stacks.trie, state.stack));
}
