#include "profgen/tail_calls.h"

#include "base/location.h"

static void add_edge(struct pg_tail_calls *tails, const struct pg_counter *branch)
{
    const struct pg_functions *functions = tails->functions;
    enum pg_flow flow = pg_code_flow(&functions->binary->code, branch->from);
    const struct pg_function_range *from = pg_functions_range_at(functions, branch->from),
                                   *to = pg_functions_range_at(functions, branch->to);
    if (!from || !to)
        return;
    if (flow == PG_FLOW_CALL) {
        pg_vec_push(&tails->calls, (struct pg_keyed){pg_pack(branch->from, to->function), 0});
    } else if (flow == PG_FLOW_JUMP ? from->function != to->function : from != to) {
        pg_vec_push(&tails->jumps, (struct pg_keyed){to->function, pg_pack(from->function, branch->from)});
        tails->jumped_to[to->function] = true;
    }
}

static void sort_distinct(pg_keyeds *edges)
{
    pg_sort_keyed(edges->items, edges->count);
    size_t kept = 0;
    PG_EACH (edge, edges)
        if (!kept || edges->items[kept - 1].key != edge->key || edges->items[kept - 1].value != edge->value)
            edges->items[kept++] = *edge;
    edges->count = kept;
}

void pg_tail_calls_init(struct pg_tail_calls *tails, const struct pg_functions *functions,
                        const struct pg_counter_set *branches, uint64_t max_depth)
{
    *tails = (struct pg_tail_calls){.functions = functions, .max_depth = PG_MIN(max_depth, PG_MAX_DEPTH)};
    tails->visits = pg_alloc(functions->all.count, sizeof *tails->visits);
    tails->jumped_to = pg_alloc(functions->all.count, sizeof *tails->jumped_to);
    struct pg_table seen = {0};
    PG_EACH (branch, &branches->summed) {
        enum pg_flow flow = pg_code_flow(&functions->binary->code, branch->from);
        if (flow >= PG_FLOW_INDIRECT_JUMP && flow <= PG_FLOW_CALL && !pg_table_get(&seen, branch->from, branch->to)) {
            pg_table_put(&seen, branch->from, branch->to, 1);
            add_edge(tails, branch);
        }
    }
    pg_table_deinit(&seen);
    sort_distinct(&tails->calls);

    /* By target first, so that the order is the same on every run. */
    pg_sort_keyed(tails->jumps.items, tails->jumps.count);
    PG_EACH (jump, &tails->jumps)
        *jump = (struct pg_keyed){jump->value, jump->key};
    sort_distinct(&tails->jumps);
}

void pg_tail_calls_deinit(struct pg_tail_calls *tails)
{
    free(tails->calls.items);
    free(tails->jumps.items);
    free(tails->visits);
    free(tails->jumped_to);
    pg_table_deinit(&tails->answers);
    pg_trie_deinit(&tails->paths);
}

struct edges {
    const struct pg_keyed *items;
    size_t count;
};

static struct edges edges_from(const pg_keyeds *all, uint32_t source)
{
    size_t first, count = 0;
    PG_PARTITION(first, all->count, all->items[first].key >> 32 < source);
    while (first + count < all->count && all->items[first + count].key >> 32 == source)
        count++;
    return (struct edges){count ? all->items + first : NULL, count};
}

/* 0, 1, or more for several. A function that is being searched counts as a dead end. */
static uint32_t count_paths(struct pg_tail_calls *tails, uint32_t from, uint32_t goal, uint64_t depth)
{
    struct pg_tail_visit *visit = &tails->visits[from];
    if (from == goal || visit->query == tails->query)
        return from == goal ? 1 : visit->paths;
    if (depth == tails->max_depth)
        return 0;
    struct pg_tail_visit found = *visit = (struct pg_tail_visit){.query = tails->query};
    struct edges jumps = edges_from(&tails->jumps, from);
    for (size_t i = 0; i < jumps.count && found.paths < 2; i++) {
        uint32_t next = (uint32_t)jumps.items[i].value, paths = count_paths(tails, next, goal, depth + 1);
        if (paths)
            found = (struct pg_tail_visit){tails->query, PG_MIN(found.paths + paths, 2), (uint32_t)jumps.items[i].key,
                                           next};
    }
    *visit = found;
    return found.paths;
}

static uint32_t search(struct pg_tail_calls *tails, uint32_t call, uint32_t goal)
{
    struct edges calls = edges_from(&tails->calls, call);
    PG_EACH (edge, &calls)
        if ((uint32_t)edge->key == goal)
            return 0;
    tails->query++;
    uint32_t paths = 0, function = goal, path = 0;
    for (size_t i = 0; i < calls.count && paths < 2; i++) {
        uint32_t found = count_paths(tails, (uint32_t)calls.items[i].key, goal, 0);
        function = found ? (uint32_t)calls.items[i].key : function;
        paths += found;
    }
    for (; paths == 1 && function != goal; function = tails->visits[function].next)
        path = pg_trie_child(&tails->paths, path, tails->visits[function].jump);
    return path;
}

uint32_t pg_tail_calls_between(struct pg_tail_calls *tails, uint32_t call, const struct pg_function *function)
{
    uint32_t goal = function ? (uint32_t)(function - tails->functions->all.items) : 0;
    if (!function || !tails->jumped_to[goal])
        return 0;
    uint32_t answer = pg_table_get(&tails->answers, call, goal);
    if (!answer) {
        answer = search(tails, call, goal) + 1;
        pg_table_put(&tails->answers, call, goal, answer);
    }
    return answer - 1;
}
