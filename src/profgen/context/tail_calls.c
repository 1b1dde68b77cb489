#include "profgen/context/tail_calls.h"

#include "base/location.h"
#include "base/threads.h"

enum { BRANCHES_PER_TASK = 8192 };

struct edge_worker {
    PG_OWN_CACHE_LINES;
    struct pg_table seen; /* the same branch comes again in many contexts */
    struct pg_tail_calls found;
};

struct edge_search {
    const struct pg_functions *functions;
    const struct pg_counter_set *branches;
    PG_VEC(struct edge_worker) workers;
};

static void add_edge(struct pg_tail_calls *graph, const struct pg_functions *functions, const struct pg_counter *branch,
                     enum pg_flow flow)
{
    const struct pg_function_range *from = pg_functions_range_at(functions, branch->from),
                                   *to = pg_functions_range_at(functions, branch->to);
    if (!from || !to)
        return;
    if (flow == PG_FLOW_CALL)
        pg_vec_push(&graph->calls, (struct pg_keyed){branch->from, to->function});
    else if (flow == PG_FLOW_JUMP ? from->function != to->function : from != to)
        pg_vec_push(&graph->jumps, (struct pg_tail_call){branch->from, from->function, to->function});
}

static void find_edges(void *context, unsigned number, size_t first, size_t end)
{
    const struct edge_search *search = context;
    struct edge_worker *worker = &search->workers.items[number];
    for (size_t i = first; i < end; i++) {
        const struct pg_counter *branch = &search->branches->summed.items[i];
        enum pg_flow flow = pg_code_flow(&search->functions->binary->code, branch->from);
        if (flow < PG_FLOW_INDIRECT_JUMP || flow > PG_FLOW_CALL ||
            pg_table_get(&worker->seen, branch->from, branch->to))
            continue;
        pg_table_put(&worker->seen, branch->from, branch->to, 1);
        add_edge(&worker->found, search->functions, branch, flow);
    }
}

static void sort_calls(pg_keyeds *calls)
{
    PG_EACH (call, calls)
        call->key = pg_pack((uint32_t)call->key, (uint32_t)call->value);
    pg_sort_keyed(calls->items, calls->count);
    size_t kept = 0;
    PG_EACH (call, calls)
        if (!kept || calls->items[kept - 1].key != call->key >> 32 || calls->items[kept - 1].value != call->value)
            calls->items[kept++] = (struct pg_keyed){call->key >> 32, call->value};
    calls->count = kept;
}

static bool jump_before(const struct pg_tail_call *a, const struct pg_tail_call *b, const void *context)
{
    (void)context;
    return a->from != b->from ? a->from < b->from : pg_pack(a->pc, a->to) < pg_pack(b->pc, b->to);
}

PG_DEFINE_SORT(sort_jumps, struct pg_tail_call, jump_before)

void pg_tail_calls_finish(struct pg_tail_calls *graph, size_t function_count, uint64_t max_depth)
{
    graph->max_depth = PG_MIN(max_depth, PG_MAX_DEPTH);
    sort_calls(&graph->calls);
    sort_jumps(graph->jumps.items, graph->jumps.count, NULL);
    PG_KEEP_IF(jump, &graph->jumps, jump == graph->jumps.items || jump_before(jump - 1, jump, NULL));

    size_t kept = graph->jumps.count;
    PG_AUTO_FREE uint32_t *keys = pg_alloc(kept, sizeof *keys);
    for (size_t i = 0; i < kept; i++)
        keys[i] = graph->jumps.items[i].from;
    pg_groups_init(&graph->leaving, keys, kept, function_count);
    for (size_t i = 0; i < kept; i++)
        keys[i] = graph->jumps.items[i].to;
    pg_groups_init(&graph->entering, keys, kept, function_count);
}

void pg_tail_calls_deinit(struct pg_tail_calls *graph)
{
    free(graph->calls.items);
    free(graph->jumps.items);
    pg_groups_deinit(&graph->leaving);
    pg_groups_deinit(&graph->entering);
}

static void edge_search_deinit(struct edge_search *search)
{
    PG_EACH (worker, &search->workers) {
        pg_table_deinit(&worker->seen);
        pg_tail_calls_deinit(&worker->found);
    }
    free(search->workers.items);
}

void pg_tail_calls_init(struct pg_tail_calls *graph, const struct pg_functions *functions,
                        const struct pg_counter_set *branches, uint64_t max_depth, unsigned threads)
{
    PG_CLEANUP(edge_search_deinit) struct edge_search search = {functions, branches, {0}};
    pg_vec_extend(&search.workers, threads);
    pg_for_slices(threads, branches->summed.count, BRANCHES_PER_TASK, find_edges, &search);
    PG_EACH (worker, &search.workers) {
        pg_vec_append(&graph->calls, worker->found.calls.items, worker->found.calls.count);
        pg_vec_append(&graph->jumps, worker->found.jumps.items, worker->found.jumps.count);
    }
    pg_tail_calls_finish(graph, functions->all.count, max_depth);
}
