#include "unwind/transitions.h"

#include "base/count.h"
#include "binary/thunks.h"
#include "counters/bolt_traces.h"

/* Transitions come in the order of their hashes, so what each needs from memory is fetched this far ahead. */
enum { LOOKAHEAD = 8 };

/* The context of each stack, in an array that the caller frees. The compiler sees no context through another binary's
 * frames, so a context starts afresh after those. The lost stack has the empty context. */
static uint32_t *contexts_of_stacks(const struct pg_trie *stacks, struct pg_trie *contexts)
{
    PG_AUTO_FREE uint32_t *ids = pg_alloc(stacks->nodes.count, sizeof *ids);
    for (size_t i = 1; i < stacks->nodes.count; i++) {
        struct pg_trie_node node = stacks->nodes.items[i];
        if (node.label == PG_NO_CALL)
            ids[i] = ids[node.parent];
        else if (node.label < PG_MAX_TEXT_SIZE)
            ids[i] = pg_trie_child(contexts, ids[node.parent], node.label);
    }
    uint32_t *result = ids;
    ids = NULL;
    return result;
}

void pg_walk_stats_add(struct pg_walk_stats *to, const struct pg_walk_stats *from)
{
    pg_count_add(&to->branches, from->branches);
    pg_count_add(&to->misplaced, from->misplaced);
    pg_count_add(&to->ranges, from->ranges);
    pg_count_add(&to->bogus_ranges, from->bogus_ranges);
    pg_count_add(&to->calls, from->calls);
    pg_count_add(&to->unmatched_calls, from->unmatched_calls);
}

void pg_walk_stats_divide(struct pg_walk_stats *stats, uint64_t divisor)
{
    uint64_t *numbers[] = {&stats->branches,     &stats->misplaced, &stats->ranges,
                           &stats->bogus_ranges, &stats->calls,     &stats->unmatched_calls};
    for (size_t i = 0; i < PG_LENGTH(numbers); i++)
        *numbers[i] = pg_count_divided(*numbers[i], divisor);
}

void pg_walk_stats_add_branch(struct pg_walk_stats *stats, const struct pg_code *code, struct pg_pc_branch branch,
                              uint64_t count)
{
    uint8_t from = pg_code_mark(code, branch.from), to = pg_code_mark(code, branch.to);
    if (from == PG_MARK_OUTSIDE && to == PG_MARK_OUTSIDE)
        return;
    pg_count_add(&stats->branches, count);

    /* An interrupt or a system call leaves the binary from any instruction. */
    bool is_no_branch = from >> PG_MARK_FLOW_SHIFT == PG_FLOW_PLAIN && to != PG_MARK_OUTSIDE;
    if (is_no_branch || from == PG_MARK_INSIDE || to == PG_MARK_INSIDE)
        pg_count_add(&stats->misplaced, count);
}

static void add_branch_stats(const struct pg_unwind_rules *rules, const struct pg_transition *transition,
                             struct pg_walk_stats *stats)
{
    pg_walk_stats_add_branch(stats, rules->code, transition->branch, transition->count);
    if (pg_code_flow(rules->code, transition->branch.from) == PG_FLOW_CALL &&
        transition->before.stack != rules->lost_stack) {
        pg_count_add(&stats->calls, transition->count);
        if (transition->before.stack == transition->after.stack)
            pg_count_add(&stats->unmatched_calls, transition->count);
    }
}

uint32_t pg_counted_target(const struct pg_code *code, struct pg_pc_branch branch)
{
    if (!code->thunks.count)
        return branch.to;
    return pg_thunk_at(code, branch.from) ? PG_EXTERNAL : pg_thunks_follow(code, branch.to);
}

static inline void prefetch_for(const struct pg_unwind_rules *rules, const struct pg_transition *transition)
{
    pg_code_prefetch(rules->code, transition->branch.from);
    pg_code_prefetch(rules->code, transition->branch.to);
    if (!rules->with_stacks)
        pg_table_prefetch(&rules->checked_ranges, transition->branch.to, transition->after.source);
}

struct pg_tally_key pg_trace_of_branch(const struct pg_code *code, struct pg_pc_branch branch)
{
    return (struct pg_tally_key){pg_code_mark(code, branch.from) == PG_MARK_INSIDE ? PG_EXTERNAL : branch.from,
                                 pg_code_mark(code, branch.to) == PG_MARK_INSIDE ? PG_EXTERNAL : branch.to,
                                 PG_UNKNOWN_PC};
}

static void add_trace(const struct pg_code *code, const struct pg_transition *transition, bool has_range,
                      struct pg_counters *counters)
{
    struct pg_tally_key trace = pg_trace_of_branch(code, transition->branch);
    trace.end = has_range ? transition->after.source : PG_UNKNOWN_PC;
    if (trace.from != PG_EXTERNAL || trace.to != PG_EXTERNAL)
        pg_tally_add(&counters->traces, trace, transition->count);
}

void pg_count_transitions(struct pg_automaton *automaton, bool as_traces, struct pg_counters *counters,
                          struct pg_walk_stats *stats)
{
    struct pg_unwind_rules *rules = &automaton->rules;
    struct pg_transitions transitions = pg_automaton_finish(automaton);
    PG_AUTO_FREE uint32_t *contexts = contexts_of_stacks(&rules->stacks, &counters->contexts);
    pg_vec_reserve(&counters->ranges.added, transitions.count);
    pg_vec_reserve(&counters->branches.added, transitions.count);
    uint64_t without_range = 0;
    PG_EACH (transition, &transitions) {
        prefetch_for(rules, transition + PG_MIN(LOOKAHEAD, transitions.items + transitions.count - 1 - transition));
        add_branch_stats(rules, transition, stats);
        struct pg_pc_branch branch = pg_between_instructions(rules->code, transition->branch);
        struct pg_unwind_state before = transition->before, after = transition->after;
        bool touches = pg_range_touches_binary(branch.to, after.source) &&
                       (branch.from != PG_EXTERNAL || branch.to != PG_EXTERNAL);
        bool was_checked = rules->with_stacks && before.stack != rules->lost_stack;
        bool has_range = touches && (was_checked || pg_range_is_possible(rules, branch.to, after.source));
        pg_count_add(touches ? &stats->ranges : &without_range, transition->count);
        if (touches && !has_range)
            pg_count_add(&stats->bogus_ranges, transition->count);
        if (as_traces) {
            add_trace(rules->code, transition, has_range, counters);
            continue;
        }
        uint32_t target = pg_counted_target(rules->code, branch);
        if (target != PG_EXTERNAL)
            pg_counter_add(&counters->branches, branch.from == PG_EXTERNAL ? 0 : contexts[before.stack], branch.from,
                           target, transition->count);
        if (has_range)
            pg_counter_add(&counters->ranges, contexts[after.stack], branch.to, after.source, transition->count);
    }

    /* No range follows a sample's newest branch. Every other transition without a range ran outside the binary. */
    counters->ledger.read = automaton->ranges;
    pg_ledger_drop(&counters->ledger, PG_DROP_RANGE_OUTSIDE_BINARY,
                   without_range - PG_MIN(automaton->samples, without_range));
    pg_ledger_drop(&counters->ledger, PG_DROP_IMPOSSIBLE, stats->bogus_ranges);
}
