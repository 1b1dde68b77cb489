#include "collect/infer/infer.h"

#include "base/groups.h"
#include "collect/infer/balance.h"
#include "collect/infer/flow_graph.h"

/* The estimates are samples for each instruction, and most lie far below 1. */
static const double counts_per_sample = 32;

/* A block without samples starts too low to give a count, but gives way more easily than one with samples. */
static const double unsampled_estimate = 0.005, unsampled_doubt = 4;

/* No sample tells of an edge, so it has as much doubt as the shortest block. */
static const double edge_doubt = 1;

/* The part of a count that is first supposed to take a way which the instructions do not show. */
static const double unseen_share = 0.02;

/* Five times as many make SQLite's profile less than a point more similar to that of branch samples. */
enum { BALANCING_ROUNDS = 200 };

/* A call that is not in the graph: an indirect one that call stacks showed, or all that come from elsewhere. */
struct further_call {
    uint32_t source, callee; /* a pc or PG_EXTERNAL, and a block */
    uint32_t estimate;
};

struct inference {
    const struct pg_code *code;
    struct pg_flow_graph graph;
    struct pg_balance balance; /* the estimate of each block has the block's index */
    uint32_t *edge_estimates;  /* by edge; that of a call is its block's */
    PG_VEC(struct further_call) calls;
    pg_u32s entered_blocks, entering_estimates; /* side by side: all known ways into a block */
};

static void inference_deinit(struct inference *inference)
{
    pg_flow_graph_deinit(&inference->graph);
    pg_balance_deinit(&inference->balance);
    free(inference->edge_estimates);
    free(inference->calls.items);
    free(inference->entered_blocks.items);
    free(inference->entering_estimates.items);
}

static double value_of(const struct inference *inference, uint32_t estimate)
{
    return inference->balance.estimates.items[estimate].value;
}

static uint32_t add_flow(struct inference *inference, double value)
{
    return pg_balance_add_estimate(&inference->balance, (struct pg_estimate){value, edge_doubt});
}

static void add_way_in(struct inference *inference, uint32_t block, uint32_t estimate)
{
    pg_vec_push(&inference->entered_blocks, block);
    pg_vec_push(&inference->entering_estimates, estimate);
}

static void estimate_blocks(struct inference *inference, const struct pg_tally *hits, pg_u64s *ret_block_samples)
{
    const struct pg_tallied *next = hits->all.items, *end = hits->all.count ? next + hits->all.count : next;
    PG_EACH (block, &inference->graph.blocks) {
        while (next < end && next->key.from < block->first)
            next++;
        uint64_t samples = 0;
        for (; next < end && next->key.from <= block->last; next++)
            pg_count_add(&samples, next->count);
        double size = block->instructions;
        pg_balance_add_estimate(&inference->balance,
                                samples ? (struct pg_estimate){(double)samples / size, 1 / size}
                                        : (struct pg_estimate){unsampled_estimate, unsampled_doubt / size});
        if (samples)
            pg_vec_push(ret_block_samples, samples);
    }
}

/* Without frame pointers a stack skips callers, which shows where a direct call is followed by another function. */
static bool are_stacks_whole(const struct pg_code *code, const struct pg_tally *calls)
{
    double fitting = 0, all = 0;
    PG_EACH (call, &calls->all) {
        uint32_t target = pg_code_call_target(code, call->key.from);
        if (pg_code_flow(code, target) && call->key.to != PG_EXTERNAL) {
            all += (double)call->count;
            fitting += target == call->key.to ? (double)call->count : 0;
        }
    }
    return 2 * fitting >= all;
}

/* A call that is on a stack has run. The targets of an indirect one share its count as they share its samples. */
static void add_sampled_call(struct inference *inference, const struct pg_tallied *targets, size_t count,
                             bool trusts_targets)
{
    uint32_t source = targets->key.from, block = pg_flow_block_at(&inference->graph, source);
    if (block == PG_NO_BLOCK)
        return;
    struct pg_estimate *own = &inference->balance.estimates.items[block];
    double runs = own->value = PG_MAX(own->value, 1 / counts_per_sample), samples = 0;
    if (!trusts_targets || pg_code_call_target(inference->code, source) != PG_EXTERNAL)
        return;
    for (size_t i = 0; i < count; i++)
        samples += (double)targets[i].count;
    PG_AUTO_FREE pg_u32s shares = {0};
    for (size_t i = 0; i < count; i++) {
        uint32_t callee = pg_flow_block_at(&inference->graph, targets[i].key.to);
        pg_vec_push(&shares, add_flow(inference, runs * (double)targets[i].count / samples));
        if (callee == PG_NO_BLOCK)
            continue;
        add_way_in(inference, callee, pg_vec_last(&shares));
        pg_vec_push(&inference->calls, (struct further_call){source, callee, pg_vec_last(&shares)});
    }
    pg_vec_push(&shares, add_flow(inference, runs * unseen_share));
    pg_balance_add_equation(&inference->balance, &block, 1, shares.items, shares.count);
}

static void add_sampled_calls(struct inference *inference, const struct pg_tally *calls)
{
    bool trusts_targets = are_stacks_whole(inference->code, calls);
    for (size_t first = 0, end = 0; first < calls->all.count; first = end) {
        while (end < calls->all.count && calls->all.items[end].key.from == calls->all.items[first].key.from)
            end++;
        add_sampled_call(inference, calls->all.items + first, end - first, trusts_targets);
    }
}

static void estimate_edges(struct inference *inference)
{
    inference->edge_estimates = pg_alloc(inference->graph.edges.count, sizeof *inference->edge_estimates);
    PG_EACH (edge, &inference->graph.edges) {
        double least = PG_MIN(value_of(inference, edge->from),
                              value_of(inference, edge->to == PG_NO_BLOCK ? edge->from : edge->to));
        uint32_t estimate = edge->kind == PG_EDGE_CALL ? edge->from : add_flow(inference, least);
        inference->edge_estimates[edge - inference->graph.edges.items] = estimate;
        if (edge->to != PG_NO_BLOCK)
            add_way_in(inference, edge->to, estimate);
    }
}

/* What the equations of one function need while they are made. */
struct function_equations {
    pg_u32s indirect_jumps, table_entries;
    pg_u32s terms;
};

static void function_equations_deinit(struct function_equations *equations)
{
    free(equations->indirect_jumps.items);
    free(equations->table_entries.items);
    free(equations->terms.items);
}

/* A function may also be called from elsewhere, and an indirect jump may lead to any block of its function. Such a way
 * starts with a small share, unless no other is known. */
static void equate_ways_in(struct inference *inference, uint32_t block, bool is_entry, struct pg_group known,
                           struct function_equations *equations)
{
    pg_u32s *terms = &equations->terms;
    terms->count = 0;
    PG_EACH (way, &known)
        pg_vec_push(terms, inference->entering_estimates.items[*way]);
    if (is_entry || equations->indirect_jumps.count) {
        uint32_t unseen = add_flow(inference, value_of(inference, block) * (known.count ? unseen_share : 1));
        pg_vec_push(terms, unseen);
        if (is_entry)
            pg_vec_push(&inference->calls, (struct further_call){PG_EXTERNAL, block, unseen});
        else
            pg_vec_push(&equations->table_entries, unseen);
    }
    if (terms->count)
        pg_balance_add_equation(&inference->balance, &block, 1, terms->items, terms->count);
}

static void equate_ways_out(struct inference *inference, uint32_t block, size_t *next_edge, pg_u32s *terms)
{
    const struct pg_flow_graph *graph = &inference->graph;
    for (terms->count = 0; *next_edge < graph->edges.count && graph->edges.items[*next_edge].from == block;
         ++*next_edge)
        if (graph->edges.items[*next_edge].kind != PG_EDGE_CALL)
            pg_vec_push(terms, inference->edge_estimates[*next_edge]);
    if (terms->count)
        pg_balance_add_equation(&inference->balance, &block, 1, terms->items, terms->count);
}

static void add_equations(struct inference *inference)
{
    const struct pg_flow_block *blocks = inference->graph.blocks.items;
    size_t block_count = inference->graph.blocks.count, next_edge = 0;
    PG_CLEANUP(pg_groups_deinit) struct pg_groups ways_in = {0};
    PG_CLEANUP(function_equations_deinit) struct function_equations own = {0};
    pg_groups_init(&ways_in, inference->entered_blocks.items, inference->entered_blocks.count, block_count);
    for (uint32_t first = 0, end = 0; first < block_count; first = end) {
        own.indirect_jumps.count = own.table_entries.count = 0;
        for (; end < block_count && blocks[end].function == blocks[first].function; end++)
            if (pg_code_flow(inference->code, blocks[end].last) == PG_FLOW_INDIRECT_JUMP)
                pg_vec_push(&own.indirect_jumps, end);
        for (uint32_t block = first; block < end; block++) {
            equate_ways_in(inference, block, block == first, pg_group_of(&ways_in, block), &own);
            equate_ways_out(inference, block, &next_edge, &own.terms);
        }
        if (!own.indirect_jumps.count)
            continue;

        /* An indirect jump may also be a tail call. */
        uint32_t leaving = add_flow(inference, value_of(inference, own.indirect_jumps.items[0]) * unseen_share);
        pg_vec_push(&own.table_entries, leaving);
        pg_balance_add_equation(&inference->balance, own.indirect_jumps.items, own.indirect_jumps.count,
                                own.table_entries.items, own.table_entries.count);
    }
}

static uint64_t count_of(const struct inference *inference, uint32_t estimate)
{
    return (uint64_t)PG_MIN(value_of(inference, estimate) * counts_per_sample + 0.5, (double)INT64_MAX);
}

/* Estimates never reach zero, so those of many calls that never ran add up, as for the handler of failed assertions. A
 * function without samples keeps its counts only if a sampled one enters it with a count. */
static void clear_uncalled_functions(struct inference *inference, const pg_u32s *sampled_pcs)
{
    enum { UNCALLED, CALLED, SAMPLED };
    const struct pg_flow_graph *graph = &inference->graph;
    PG_AUTO_FREE uint8_t *states = pg_alloc(inference->code->ranges.count, sizeof *states);
    PG_EACH (pc, sampled_pcs)
        states[pg_code_range_index(inference->code, *pc)] = SAMPLED;
    PG_EACH (edge, &graph->edges) {
        if (edge->to == PG_NO_BLOCK || states[graph->blocks.items[edge->from].function] != SAMPLED)
            continue;
        uint8_t *entered = &states[graph->blocks.items[edge->to].function];
        if (*entered == UNCALLED && count_of(inference, inference->edge_estimates[edge - graph->edges.items]))
            *entered = CALLED;
    }
    for (uint32_t block = 0; block < graph->blocks.count; block++)
        if (states[graph->blocks.items[block].function] == UNCALLED)
            inference->balance.estimates.items[block].value = 0;
}

/* Ends ranges at `last`, the latest first, until only `staying` of their count goes on. `open` holds the first
 * instruction and the count of each. */
static void close_ranges(pg_keyeds *open, uint64_t running, uint64_t staying, uint32_t last,
                         struct pg_counters *counters)
{
    for (uint64_t closed; running > staying; running -= closed) {
        struct pg_keyed *range = &pg_vec_last(open);
        closed = PG_MIN(range->value, running - staying);
        pg_counter_add(&counters->ranges, 0, (uint32_t)range->key, last, closed);
        pg_count_add(&counters->ledger.read, closed);
        range->value -= closed;
        open->count -= !range->value;
    }
}

/* The ranges cover each block as often as it ran, and go on into the next as often as it fell through. */
static void count_blocks_and_edges(const struct inference *inference, struct pg_counters *counters)
{
    const struct pg_flow_graph *graph = &inference->graph;
    PG_AUTO_FREE pg_keyeds open = {0};
    uint64_t fallen = 0;
    for (uint32_t block = 0, at = 0; block < graph->blocks.count; block++) {
        uint64_t runs = count_of(inference, block);
        if (runs > fallen)
            pg_vec_push(&open, (struct pg_keyed){graph->blocks.items[block].first, runs - fallen});
        for (fallen = 0; at < graph->edges.count && graph->edges.items[at].from == block; at++) {
            const struct pg_flow_edge *edge = &graph->edges.items[at];
            uint64_t count = PG_MIN(count_of(inference, inference->edge_estimates[at]), runs);
            if (edge->kind == PG_EDGE_FALL_THROUGH)
                fallen = PG_MIN(count, count_of(inference, edge->to));
            else if (count && edge->target != PG_EXTERNAL)
                pg_counter_add(&counters->branches, 0, edge->source, edge->target, count);
        }
        close_ranges(&open, runs, fallen, graph->blocks.items[block].last, counters);
    }
}

void pg_infer_counters(struct pg_address_samples *samples, const struct pg_code *code, struct pg_counters *counters,
                       pg_u64s *ret_block_samples)
{
    pg_tally_sort(&samples->hits);
    pg_tally_sort(&samples->calls);
    PG_AUTO_FREE pg_u32s pcs = {0};
    PG_EACH (hit, &samples->hits.all)
        pg_vec_push(&pcs, hit->key.from);
    PG_EACH (call, &samples->calls.all)
        pg_vec_push(&pcs, call->key.from);

    PG_CLEANUP(inference_deinit) struct inference inference = {.code = code};
    pg_flow_graph_init(&inference.graph, code, &pcs);
    estimate_blocks(&inference, &samples->hits, ret_block_samples);
    add_sampled_calls(&inference, &samples->calls);
    estimate_edges(&inference);
    add_equations(&inference);
    pg_balance_solve(&inference.balance, BALANCING_ROUNDS);
    clear_uncalled_functions(&inference, &pcs);
    count_blocks_and_edges(&inference, counters);
    PG_EACH (call, &inference.calls)
        if (count_of(&inference, call->callee) && count_of(&inference, call->estimate))
            pg_counter_add(&counters->branches, 0, call->source, inference.graph.blocks.items[call->callee].first,
                           count_of(&inference, call->estimate));
}
