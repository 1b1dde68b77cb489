#include "profgen/context/probe_contexts.h"

#include "profgen/context/refiling.h"
#include "profgen/context/tail_call_search.h"
#include "profgen/count/coverage.h"
#include "profgen/symbolize/callees.h"

struct probe_worker {
    PG_OWN_CACHE_LINES;
    struct pg_tail_call_search search;
    struct pg_coverage coverage;
    const struct pg_function_range *last_range;
    pg_u32s jumps;
};

struct probe_filing {
    const struct pg_counters *counters;
    const struct pg_symbolizer *symbolizer;
    struct pg_tail_calls tail_calls;
    PG_VEC(struct probe_worker) workers;
};

/* The work on one stack. */
struct probe_stack {
    const struct probe_filing *filing;
    struct pg_refiler *refiler;
    uint32_t last_call; /* PG_EXTERNAL if the stack is empty */
    size_t length;      /* of the path that stands for the stack */

    /* The tail calls that follow those steps now, and the length of the path with them. */
    uint32_t tail_calls;
    size_t length_with_tail_calls;

    uint32_t last_owner, last_context;
};

/* A call without a probe cuts the context. */
static size_t add_probed_call(const struct probe_filing *filing, struct pg_refiler *refiler, size_t length, uint32_t pc)
{
    const struct pg_probe *probe = pg_probes_call_at(&filing->symbolizer->probes, pc);
    struct pg_place call = {0};
    if (probe)
        call = (struct pg_place){&filing->symbolizer->probe_frames[probe->owner], pg_location_of(probe->index, 0)};
    return pg_context_path_add_call(&refiler->path, length, call);
}

/* The tail calls that lead from a call to the function at pc, as pg_tail_calls_between gives them. */
static uint32_t tail_calls_to(const struct probe_filing *filing, const struct pg_refiler *refiler, uint32_t call,
                              uint32_t pc)
{
    struct probe_worker *worker = &filing->workers.items[refiler->worker];
    if (call == PG_EXTERNAL || !filing->tail_calls.jumps.count)
        return 0;
    worker->last_range = pg_functions_range_near(&filing->symbolizer->functions, worker->last_range, pc);
    if (!worker->last_range)
        return 0;
    return pg_tail_calls_between(&worker->search, &filing->tail_calls, call, worker->last_range->function);
}

static size_t add_tail_calls(const struct probe_filing *filing, struct pg_refiler *refiler, size_t length,
                             uint32_t tail_calls)
{
    struct probe_worker *worker = &filing->workers.items[refiler->worker];
    worker->jumps.count = 0;
    pg_trie_path(&worker->search.ways, tail_calls, &worker->jumps);
    PG_EACH (jump, &worker->jumps)
        length = add_probed_call(filing, refiler, length, *jump);
    return length;
}

static size_t add_call_by_probes(void *filing, struct pg_refiler *refiler, size_t length, uint32_t previous,
                                 uint32_t pc)
{
    length = add_tail_calls(filing, refiler, length, tail_calls_to(filing, refiler, previous, pc));
    return add_probed_call(filing, refiler, length, pc);
}

static uint32_t context_of_probe(struct probe_stack *stack, const struct pg_probe *probe)
{
    uint32_t tail_calls = tail_calls_to(stack->filing, stack->refiler, stack->last_call, probe->pc);
    if (tail_calls != stack->tail_calls) {
        stack->length_with_tail_calls = add_tail_calls(stack->filing, stack->refiler, stack->length, tail_calls);
        stack->tail_calls = tail_calls;
        stack->last_owner = PG_NO_OWNER;
    }
    if (probe->owner != stack->last_owner)
        stack->last_context = pg_context_path_enter(&stack->refiler->path, stack->length_with_tail_calls,
                                                    &stack->filing->symbolizer->probe_frames[probe->owner]);
    stack->last_owner = probe->owner;
    return stack->last_context;
}

/* Successive block probes of one context share a counter. */
static void file_blocks(struct probe_stack *stack, const struct pg_counted_range *covered)
{
    const struct pg_probes *probes = &stack->filing->symbolizer->probes;
    pg_added_counters *added = &stack->refiler->ranges.added;
    size_t first_added = added->count;
    const struct pg_probe *probe;
    for (uint32_t at = (uint32_t)pg_probes_from(probes, covered->range.start);
         (probe = pg_probe_before(probes, at, covered->range.end)); at++) {
        if (probe->type != PG_PROBE_BLOCK)
            continue;
        uint32_t context = context_of_probe(stack, probe);
        if (added->count > first_added && pg_vec_last(added).context == context)
            pg_vec_last(added).counter.to = at;
        else
            pg_counter_add(&stack->refiler->ranges, context, at, at, covered->count);
    }
}

static void file_call(struct probe_stack *stack, const struct pg_counter *branch)
{
    const struct pg_symbolizer *symbolizer = stack->filing->symbolizer;
    const struct pg_probe *probe = pg_probes_call_at(&symbolizer->probes, branch->from);
    if (!probe)
        return;
    uint32_t at = (uint32_t)pg_probes_from(&symbolizer->probes, branch->from);
    while (pg_probe_before(&symbolizer->probes, at, PG_EXTERNAL) != probe)
        at++;
    pg_counter_add(&stack->refiler->branches, context_of_probe(stack, probe), at, pg_callee_at(symbolizer, branch->to),
                   branch->count);
}

static void file_stack(void *context, struct pg_refiler *refiler, size_t length, uint32_t id)
{
    const struct probe_filing *filing = context;
    struct probe_stack stack = {.filing = filing,
                                .refiler = refiler,
                                .last_call = id ? filing->counters->contexts.nodes.items[id].label : PG_EXTERNAL,
                                .length = length,
                                .length_with_tail_calls = length,
                                .last_owner = PG_NO_OWNER};
    struct pg_coverage *coverage = &filing->workers.items[refiler->worker].coverage;
    pg_coverage_sum(coverage, pg_counters_in(&filing->counters->ranges, id));
    PG_EACH (covered, &coverage->ranges)
        if (covered->count)
            file_blocks(&stack, covered);
    struct pg_counter_slice branches = pg_counters_in(&filing->counters->branches, id);
    PG_EACH (branch, &branches)
        file_call(&stack, branch);
}

static void probe_filing_deinit(struct probe_filing *filing)
{
    pg_tail_calls_deinit(&filing->tail_calls);
    PG_EACH (worker, &filing->workers) {
        pg_tail_call_search_deinit(&worker->search);
        pg_coverage_deinit(&worker->coverage);
        free(worker->jumps.items);
    }
    free(filing->workers.items);
}

void pg_find_probe_contexts(struct pg_counters *counters, const struct pg_symbolizer *symbolizer,
                            const struct pg_generate_options *options)
{
    PG_CLEANUP(probe_filing_deinit) struct probe_filing filing = {.counters = counters, .symbolizer = symbolizer};
    pg_vec_extend(&filing.workers, options->threads);
    if (options->infer_missing_frames)
        pg_tail_calls_init(&filing.tail_calls, &symbolizer->functions, &counters->branches, options->max_search_depth,
                           options->threads);
    struct pg_refiling refiling = {.limits = {options->compress_recursion, options->max_context_depth},
                                   .threads = options->threads,
                                   .context = &filing,
                                   .add_call = add_call_by_probes,
                                   .refile = file_stack};
    pg_refile_counters(counters, &refiling);
}
