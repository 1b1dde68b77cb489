/* The answer is that of llvm-profgen's depth-first search. In an interpreter whose handlers jump to each other, that
 * search visits much of the graph for every question, only to find several ways. So a search from both ends comes
 * first, which settles most questions after a few steps. */
#include "profgen/context/tail_call_search.h"

#include "base/location.h"

#define NO_WAY UINT32_MAX

/* What the searches know of a function. Each part is valid only if its query is the current one. */
struct pg_tail_visit {
    uint32_t query, way_count;
    uint32_t first_jump; /* of the only way on from here */

    uint32_t forward_query, backward_query;
    uint32_t last_jump; /* of some way from here to the goal */
};

struct tail_query {
    struct pg_tail_call_search *search;
    const struct pg_tail_calls *graph;
    uint32_t goal;
    const struct pg_keyed *callees; /* the values are the functions that the call reached */
    size_t callee_count;

    /* How many different jumps into the goal the two ends have joined so far, up to 2, and the first of them. */
    uint32_t last_jump_count, last_jump;
};

static void join_ends(struct tail_query *query, uint32_t last_jump)
{
    query->last_jump_count += !query->last_jump_count || (query->last_jump_count == 1 && last_jump != query->last_jump);
    query->last_jump = last_jump;
}

static void reach_forward(struct tail_query *query, uint32_t function)
{
    struct pg_tail_call_search *search = query->search;
    struct pg_tail_visit *visit = &search->visits[function];
    if (visit->forward_query == search->query)
        return;
    visit->forward_query = search->query;
    pg_vec_push(&search->forward, function);
    if (visit->backward_query == search->query)
        join_ends(query, visit->last_jump);
}

static void step_forward(struct tail_query *query, struct pg_group jumps)
{
    for (size_t i = 0; i < jumps.count && query->last_jump_count < 2; i++) {
        uint32_t to = query->graph->jumps.items[jumps.items[i]].to;
        if (to == query->goal)
            join_ends(query, jumps.items[i]);
        else
            reach_forward(query, to);
    }
}

static void step_backward(struct tail_query *query, struct pg_group jumps)
{
    struct pg_tail_call_search *search = query->search;
    for (size_t i = 0; i < jumps.count && query->last_jump_count < 2; i++) {
        const struct pg_tail_call *jump = &query->graph->jumps.items[jumps.items[i]];
        struct pg_tail_visit *visit = &search->visits[jump->from];
        uint32_t last_jump = jump->to == query->goal ? jumps.items[i] : search->visits[jump->to].last_jump;
        if (jump->from == query->goal)
            continue;
        if (visit->forward_query == search->query)
            join_ends(query, last_jump);
        if (visit->backward_query != search->query) {
            visit->backward_query = search->query;
            visit->last_jump = last_jump;
            pg_vec_push(&search->backward, jump->from);
        }
    }
}

/* False if the goal cannot be reached, or can be reached by two different last jumps. The depth-first search counts
 * each last jump that it can reach, so it would then find no way or several. */
static bool may_have_one_way(struct tail_query *query)
{
    struct pg_tail_call_search *search = query->search;
    search->forward.count = search->backward.count = 0;
    for (size_t i = 0; i < query->callee_count; i++)
        reach_forward(query, (uint32_t)query->callees[i].value);
    pg_vec_push(&search->backward, query->goal);

    /* The end that would have looked at fewer jumps takes the next step. */
    size_t forward_done = 0, backward_done = 0, forward_work = 0, backward_work = 0;
    while (query->last_jump_count < 2 && forward_done < search->forward.count) {
        bool backward_left = backward_done < search->backward.count;
        if (!backward_left && !query->last_jump_count)
            break;
        struct pg_group leaving = pg_group_of(&query->graph->leaving, search->forward.items[forward_done]);
        struct pg_group entering =
            pg_group_of(&query->graph->entering, backward_left ? search->backward.items[backward_done] : 0);
        if (backward_left && backward_work + entering.count <= forward_work + leaving.count) {
            step_backward(query, entering);
            backward_work += entering.count + 1;
            backward_done++;
        } else {
            step_forward(query, leaving);
            forward_work += leaving.count + 1;
            forward_done++;
        }
    }
    return query->last_jump_count == 1;
}

/* 0, 1, or 2 for several. As in llvm-profgen, a function that is still being searched counts as a dead end, and the
 * results that were found under that assumption are kept. */
static uint32_t count_ways(const struct tail_query *query, uint32_t from, uint64_t depth)
{
    struct pg_tail_visit *visit = &query->search->visits[from];
    if (from == query->goal || visit->query == query->search->query)
        return from == query->goal ? 1 : visit->way_count;
    if (depth == query->graph->max_depth)
        return 0;
    visit->query = query->search->query;
    visit->way_count = 0;
    uint32_t count = 0;
    struct pg_group jumps = pg_group_of(&query->graph->leaving, from);
    for (size_t i = 0; i < jumps.count && count < 2; i++) {
        uint32_t ways = count_ways(query, query->graph->jumps.items[jumps.items[i]].to, depth + 1);
        count += ways;
        if (ways)
            visit->first_jump = jumps.items[i];
    }
    return visit->way_count = PG_MIN(count, 2);
}

static uint32_t find_only_way(const struct tail_query *query)
{
    uint32_t count = 0, function = query->goal, way = 0;
    for (size_t i = 0; i < query->callee_count && count < 2; i++) {
        uint32_t ways = count_ways(query, (uint32_t)query->callees[i].value, 0);
        function = ways ? (uint32_t)query->callees[i].value : function;
        count += ways;
    }
    while (count == 1 && function != query->goal) {
        const struct pg_tail_call *jump = &query->graph->jumps.items[query->search->visits[function].first_jump];
        way = pg_trie_child(&query->search->ways, way, jump->pc);
        function = jump->to;
    }
    return way;
}

static uint32_t answer(struct pg_tail_call_search *search, const struct pg_tail_calls *graph, uint32_t call,
                       uint32_t goal)
{
    const struct pg_keyed *calls = graph->calls.items;
    size_t first, end, direct;
    PG_PARTITION(first, graph->calls.count, calls[first].key < call);
    PG_PARTITION(end, graph->calls.count, calls[end].key <= call);
    PG_PARTITION(direct, end - first, calls[first + direct].value < goal);
    if (first == end || (first + direct < end && calls[first + direct].value == goal))
        return 0;
    if (!search->visits)
        search->visits = pg_alloc(graph->leaving.key_count, sizeof *search->visits);
    search->query++;
    struct tail_query query = {search, graph, goal, calls + first, end - first, 0, 0};

    /* A limit on the depth that the user has set could hide one of two ways, which only the full search can tell. */
    bool limited = graph->max_depth < PG_MAX_DEPTH;
    return limited || may_have_one_way(&query) ? find_only_way(&query) : 0;
}

uint32_t pg_tail_calls_between(struct pg_tail_call_search *search, const struct pg_tail_calls *graph, uint32_t call,
                               uint32_t goal)
{
    if (!graph->jumps.count || !pg_group_of(&graph->entering, goal).count)
        return 0;
    uint32_t way = pg_table_get(&search->answers, call, goal);
    if (!way) {
        way = answer(search, graph, call, goal);
        pg_table_put(&search->answers, call, goal, way ? way : NO_WAY);
    }
    return way == NO_WAY ? 0 : way;
}

void pg_tail_call_search_deinit(struct pg_tail_call_search *search)
{
    pg_trie_deinit(&search->ways);
    pg_table_deinit(&search->answers);
    free(search->visits);
    free(search->forward.items);
    free(search->backward.items);
}
