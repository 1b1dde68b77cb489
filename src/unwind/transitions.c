#include "unwind/transitions.h"

#include "base/assert.h"
#include "base/count.h"
#include "base/threads.h"
#include "binary/thunks.h"
#include "counters/bolt_traces.h"

/* What a transition needs from memory is fetched this far ahead. */
enum { LOOKAHEAD = 8 };

/* Less work than this is not worth a thread. */
enum { TRANSITIONS_PER_THREAD = 4096 };

/* What the transitions of one shard give. */
struct shard_counts {
    PG_OWN_CACHE_LINES;
    struct pg_counter_set ranges, branches;
    struct pg_tally traces;
    struct pg_walk_stats stats;
    uint64_t all, without_range; /* the sums of the transitions' counts */
};

struct transition_counting {
    struct pg_walked walked;
    struct pg_unwind_rules rules;
    bool as_traces;
    uint32_t *contexts; /* by stack */
    struct shard_counts *by_shard;
};

/* The compiler sees no context through another binary's frames, so a context starts afresh after those. The lost stack
 * has the empty context. */
static void find_contexts(struct transition_counting *counting, struct pg_trie *contexts)
{
    const struct pg_context_trie *stacks = counting->walked.stacks;
    size_t count = stacks ? pg_context_trie_size(stacks) : 1;
    uint32_t *ids = counting->contexts = pg_alloc(count, sizeof *ids);
    for (uint32_t stack = 1; stack < count; stack++) {
        uint32_t call = pg_stack_top(stacks, stack), below = ids[pg_stack_below(stacks, stack)];
        if (call == PG_NO_CALL)
            ids[stack] = below;
        else if (call < PG_MAX_TEXT_SIZE)
            ids[stack] = pg_trie_child(contexts, below, call);
    }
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

struct pg_tally_key pg_trace_of_branch(const struct pg_code *code, struct pg_pc_branch branch)
{
    return (struct pg_tally_key){pg_code_mark(code, branch.from) == PG_MARK_INSIDE ? PG_EXTERNAL : branch.from,
                                 pg_code_mark(code, branch.to) == PG_MARK_INSIDE ? PG_EXTERNAL : branch.to,
                                 PG_UNKNOWN_PC};
}

static void add_trace(const struct pg_code *code, const struct pg_transition *transition, bool has_range,
                      struct pg_tally *traces)
{
    struct pg_tally_key trace = pg_trace_of_branch(code, transition->branch);
    trace.end = has_range ? transition->after.source : PG_UNKNOWN_PC;
    if (trace.from != PG_EXTERNAL || trace.to != PG_EXTERNAL)
        pg_tally_add(traces, trace, transition->count);
}

static inline bool follows_rules(struct pg_unwind_rules rules, const struct pg_transition *transition)
{
    struct pg_unwind_state before = pg_undo_branch(&rules, transition->after, transition->branch);
    return before.source == transition->before.source && before.stack == transition->before.stack;
}

static void count_transition(const struct transition_counting *counting, const struct pg_transition *transition,
                             struct shard_counts *counts)
{
    const struct pg_unwind_rules *rules = &counting->rules;
    PG_ASSERT(follows_rules(*rules, transition));
    add_branch_stats(rules, transition, &counts->stats);
    struct pg_pc_branch branch = pg_between_instructions(rules->code, transition->branch);
    struct pg_unwind_state before = transition->before, after = transition->after;
    bool touches =
        pg_range_touches_binary(branch.to, after.source) && (branch.from != PG_EXTERNAL || branch.to != PG_EXTERNAL);
    bool was_checked = rules->stacks.trie && before.stack != rules->lost_stack;
    bool has_range = touches && (was_checked || pg_range_is_possible(rules->code, branch.to, after.source));
    pg_count_add(&counts->all, transition->count);
    pg_count_add(touches ? &counts->stats.ranges : &counts->without_range, transition->count);
    if (touches && !has_range)
        pg_count_add(&counts->stats.bogus_ranges, transition->count);
    if (counting->as_traces) {
        add_trace(rules->code, transition, has_range, &counts->traces);
        return;
    }
    uint32_t target = pg_counted_target(rules->code, branch);
    if (target != PG_EXTERNAL)
        pg_counter_add(&counts->branches, branch.from == PG_EXTERNAL ? 0 : counting->contexts[before.stack],
                       branch.from, target, transition->count);
    if (has_range)
        pg_counter_add(&counts->ranges, counting->contexts[after.stack], branch.to, after.source, transition->count);
}

/* Each shard's memory is released at once, so that it can hold the counters of the next. */
static void count_shard(void *context, unsigned worker, size_t index, size_t end)
{
    (void)worker, (void)end;
    const struct transition_counting *counting = context;
    struct pg_transition_shard *shard = &counting->walked.sums->shards[index];
    struct shard_counts *counts = &counting->by_shard[index];
    size_t count = shard->all.count;
    if (count && !counting->as_traces) {
        pg_vec_reserve(&counts->ranges.added, count + 1);
        pg_vec_reserve(&counts->branches.added, count + 1);
    }
    for (size_t i = 0; i < count; i++) {
        const struct pg_transition *later = &shard->all.items[PG_MIN(i + LOOKAHEAD, count - 1)];
        pg_code_prefetch(counting->rules.code, later->branch.from);
        pg_code_prefetch(counting->rules.code, later->branch.to);
        __builtin_prefetch(&counting->contexts[later->after.stack]);
        count_transition(counting, &shard->all.items[i], counts);
    }
    pg_transition_shard_deinit(shard);
}

static void transition_counting_deinit(struct transition_counting *counting)
{
    for (size_t i = 0; counting->by_shard && i < PG_TRANSITION_SHARDS; i++) {
        pg_counter_set_deinit(&counting->by_shard[i].ranges);
        pg_counter_set_deinit(&counting->by_shard[i].branches);
        pg_tally_deinit(&counting->by_shard[i].traces);
    }
    free(counting->by_shard);
    free(counting->contexts);
}

void pg_count_transitions(struct pg_walked walked, bool as_traces, unsigned threads, struct pg_counters *counters,
                          struct pg_walk_stats *stats)
{
    PG_CLEANUP(transition_counting_deinit) struct transition_counting counting = {
        .walked = walked, .rules = pg_unwind_rules_for(walked.code, walked.stacks), .as_traces = as_traces};
    find_contexts(&counting, &counters->contexts);
    counting.by_shard = pg_alloc(PG_TRANSITION_SHARDS, sizeof *counting.by_shard);
    size_t transitions = 0;
    for (size_t i = 0; i < PG_TRANSITION_SHARDS; i++)
        transitions += walked.sums->shards[i].all.count;
    pg_for_slices((unsigned)PG_MIN(threads, 1 + transitions / TRANSITIONS_PER_THREAD), PG_TRANSITION_SHARDS, 1,
                  count_shard, &counting);

    uint64_t all = 0, without_range = 0;
    for (struct shard_counts *counts = counting.by_shard; counts < counting.by_shard + PG_TRANSITION_SHARDS; counts++) {
        pg_counter_set_take(&counters->ranges, &counts->ranges, NULL);
        pg_counter_set_take(&counters->branches, &counts->branches, NULL);
        pg_tally_take(&counters->traces, &counts->traces);
        pg_walk_stats_add(stats, &counts->stats);
        pg_ledger_drop(&counters->ledger, PG_DROP_IMPOSSIBLE, counts->stats.bogus_ranges);
        pg_count_add(&all, counts->all);
        pg_count_add(&without_range, counts->without_range);
    }
    PG_ASSERT(all == UINT64_MAX || all == walked.samples + walked.ranges);

    /* No range follows a sample's newest branch. Every other transition without a range ran outside the binary. */
    counters->ledger.read = walked.ranges;
    pg_ledger_drop(&counters->ledger, PG_DROP_RANGE_OUTSIDE_BINARY,
                   without_range - PG_MIN(walked.samples, without_range));
}
