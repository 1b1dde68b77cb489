#include "unwind/rules.h"

#include "base/assert.h"

struct pg_unwind_rules pg_unwind_rules_for(const struct pg_code *code, struct pg_context_trie *stacks)
{
    struct pg_unwind_rules rules = {code, {.trie = stacks}, UINT32_MAX};
    if (stacks)
        rules.lost_stack = pg_stack_with(&rules.stacks, 0, PG_STACK_LOST);
    return rules;
}

/* The stack at the branch's source, given that at its target. */
static uint32_t stack_before(struct pg_unwind_rules *rules, uint32_t stack, struct pg_pc_branch branch)
{
    enum pg_flow flow = pg_code_flow(rules->code, branch.from);
    if (flow == PG_FLOW_RETURN || branch.from == PG_EXTERNAL) {
        if (branch.to == PG_EXTERNAL)
            return pg_stack_with(&rules->stacks, stack, PG_EXTERNAL);
        /* From another binary comes a return if it lands after a call, and otherwise a call. */
        uint32_t call = pg_code_call_before(rules->code, branch.to);
        if (flow == PG_FLOW_RETURN || call != PG_EXTERNAL)
            return pg_stack_with(&rules->stacks, stack, call == PG_EXTERNAL ? PG_NO_CALL : call);
    } else if (flow != PG_FLOW_CALL) {
        return stack;
    }
    /* A call that the stack lacks, as after a function without a frame pointer, leaves it as it is. */
    const struct pg_context_trie *stacks = rules->stacks.trie;
    return stack && pg_stack_top(stacks, stack) == branch.from ? pg_stack_below(stacks, stack) : stack;
}

static inline bool are_neighbours(const struct pg_context_trie *stacks, uint32_t a, uint32_t b)
{
    return a == b || pg_stack_below(stacks, a) == b || pg_stack_below(stacks, b) == a;
}

struct pg_unwind_state pg_undo_branch(struct pg_unwind_rules *rules, struct pg_unwind_state state,
                                      struct pg_pc_branch branch)
{
    PG_ASSERT(rules->stacks.trie || !state.stack);
    branch = pg_between_instructions(rules->code, branch);
    if (branch.from == PG_EXTERNAL && branch.to == PG_EXTERNAL)
        return state;
    if (!rules->stacks.trie || state.stack == rules->lost_stack)
        return (struct pg_unwind_state){branch.from, state.stack};
    if (pg_range_touches_binary(branch.to, state.source) && !pg_range_is_possible(rules->code, branch.to, state.source))
        return (struct pg_unwind_state){branch.from, rules->lost_stack};

    uint32_t stack = stack_before(rules, state.stack, branch);
    PG_ASSERT(stack != rules->lost_stack && are_neighbours(rules->stacks.trie, stack, state.stack));
    return (struct pg_unwind_state){branch.from, stack};
}
