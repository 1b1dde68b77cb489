#include "unwind/rules.h"

#include "base/assert.h"

enum { POSSIBLE = 1, IMPOSSIBLE = 2 };

void pg_unwind_rules_init(struct pg_unwind_rules *rules, const struct pg_code *code, bool with_stacks)
{
    rules->code = code;
    rules->with_stacks = with_stacks;
    rules->lost_stack = pg_trie_child(&rules->stacks, 0, PG_STACK_LOST);
}

void pg_unwind_rules_deinit(struct pg_unwind_rules *rules)
{
    pg_trie_deinit(&rules->stacks);
    pg_table_deinit(&rules->checked_ranges);
}

bool pg_range_is_possible(struct pg_unwind_rules *rules, uint32_t target, uint32_t source)
{
    if (target == PG_EXTERNAL || source == PG_EXTERNAL)
        return false;
    uint32_t answer = pg_table_get(&rules->checked_ranges, target, source);
    if (!answer) {
        answer = pg_code_falls_through(rules->code, target, source) ? POSSIBLE : IMPOSSIBLE;
        pg_table_put(&rules->checked_ranges, target, source, answer);
    }
    return answer == POSSIBLE;
}

/* The stack at the branch's source, given that at its target. */
static uint32_t stack_before(struct pg_unwind_rules *rules, uint32_t stack, struct pg_pc_branch branch)
{
    enum pg_flow flow = pg_code_flow(rules->code, branch.from);
    if (flow == PG_FLOW_RETURN || branch.from == PG_EXTERNAL) {
        if (branch.to == PG_EXTERNAL)
            return pg_trie_child(&rules->stacks, stack, PG_EXTERNAL);
        /* From another binary comes a return if it lands after a call, and otherwise a call. */
        uint32_t call = pg_code_call_before(rules->code, branch.to);
        if (flow == PG_FLOW_RETURN || call != PG_EXTERNAL)
            return pg_trie_child(&rules->stacks, stack, call == PG_EXTERNAL ? PG_NO_CALL : call);
    } else if (flow != PG_FLOW_CALL) {
        return stack;
    }
    /* A call that the stack lacks, as after a function without a frame pointer, leaves it as it is. */
    struct pg_trie_node top = rules->stacks.nodes.items[stack];
    return stack && top.label == branch.from ? top.parent : stack;
}

static inline bool are_neighbours(const struct pg_trie *stacks, uint32_t a, uint32_t b)
{
    return a == b || stacks->nodes.items[a].parent == b || stacks->nodes.items[b].parent == a;
}

struct pg_unwind_state pg_undo_branch(struct pg_unwind_rules *rules, struct pg_unwind_state state,
                                      struct pg_pc_branch branch)
{
    PG_ASSERT(rules->with_stacks ? state.stack < rules->stacks.nodes.count : !state.stack);
    branch = pg_between_instructions(rules->code, branch);
    if (branch.from == PG_EXTERNAL && branch.to == PG_EXTERNAL)
        return state;
    if (!rules->with_stacks || state.stack == rules->lost_stack)
        return (struct pg_unwind_state){branch.from, state.stack};
    if (pg_range_touches_binary(branch.to, state.source) && !pg_range_is_possible(rules, branch.to, state.source))
        return (struct pg_unwind_state){branch.from, rules->lost_stack};

    uint32_t stack = stack_before(rules, state.stack, branch);
    PG_ASSERT(stack != rules->lost_stack && are_neighbours(&rules->stacks, stack, state.stack));
    return (struct pg_unwind_state){branch.from, stack};
}
