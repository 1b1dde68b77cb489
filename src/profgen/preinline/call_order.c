#include "profgen/preinline/call_order.h"

#include "base/sort.h"
#include "profile/name_order.h"

struct call_edge {
    uint32_t from, to;
    uint64_t weight;
    bool in_tree;
};

/* Functions are numbered in the order of their names. */
struct call_vertex {
    uint32_t name, first_edge, edge_count;
    uint32_t visit, lowest, next_edge; /* of the search for cycles */
    uint32_t cycle;                    /* its number, from 1, once the search has closed it */
    uint32_t group;                    /* leads to the root of its part of the cycle's spanning tree */
    uint32_t tree_callers;             /* its callers in that tree that are not placed yet */
    bool queued;
};

struct call_graph {
    PG_VEC(struct call_vertex) vertices;
    PG_VEC(struct call_edge) edges;
    pg_u32s path, pending, order;
    uint32_t visits, cycles;
};

/* `numbers` is zeroed, and gets the vertex of each name. */
static void add_vertices(struct call_graph *graph, const struct pg_names *names, struct pg_counter_slice sums,
                         unsigned threads, uint32_t *numbers)
{
    PG_AUTO_FREE pg_u32s callees = {0};
    PG_EACH (sum, &sums)
        if (!numbers[sum->to]++)
            pg_vec_push(&callees, sum->to);
    pg_sort_names(names, &callees, threads);
    pg_vec_extend(&graph->vertices, callees.count);
    for (uint32_t i = 0; i < callees.count; i++) {
        graph->vertices.items[i] = (struct call_vertex){.name = callees.items[i], .group = i};
        numbers[callees.items[i]] = i;
    }
}

static void add_edges(struct call_graph *graph, struct pg_counter_slice sums, uint64_t cold, const uint32_t *numbers)
{
    PG_AUTO_FREE pg_keyeds calls = {0};
    PG_EACH (sum, &sums)
        if (sum->from && (!cold || sum->count > cold))
            pg_vec_push(&calls, (struct pg_keyed){pg_pack(numbers[sum->from], numbers[sum->to]), sum->count});
    pg_sort_keyed(calls.items, calls.count);
    PG_EACH (call, &calls) {
        struct call_edge edge = {(uint32_t)(call->key >> 32), (uint32_t)call->key, call->value, false};
        if (!graph->vertices.items[edge.from].edge_count++)
            graph->vertices.items[edge.from].first_edge = (uint32_t)graph->edges.count;
        pg_vec_push(&graph->edges, edge);
    }
}

static uint32_t group_of(struct call_vertex *vertices, uint32_t at)
{
    while (vertices[at].group != at)
        at = vertices[at].group = vertices[vertices[at].group].group;
    return at;
}

/* Marks the heaviest calls that join a cycle's functions. Lists all its calls, heaviest first. */
static void span_cycle(struct call_graph *graph, const uint32_t *members, size_t count, pg_keyeds *heaviest)
{
    struct call_vertex *vertices = graph->vertices.items;
    for (size_t i = 0; i < count; i++) {
        const struct call_vertex *member = &vertices[members[i]];
        for (uint32_t at = member->first_edge; at < member->first_edge + member->edge_count; at++)
            if (vertices[graph->edges.items[at].to].cycle == member->cycle)
                pg_vec_push(heaviest, (struct pg_keyed){~graph->edges.items[at].weight, at});
    }
    pg_sort_keyed(heaviest->items, heaviest->count);
    PG_EACH (item, heaviest) {
        struct call_edge *edge = &graph->edges.items[item->value];
        uint32_t from = group_of(vertices, edge->from), to = group_of(vertices, edge->to);
        edge->in_tree = from != to;
        vertices[to].group = from;
        vertices[edge->to].tree_callers += edge->in_tree;
    }
}

/* Puts each function after those that it calls along the spanning tree. */
static void sort_cycle(struct call_graph *graph, uint32_t *members, size_t count)
{
    struct call_vertex *vertices = graph->vertices.items;
    PG_AUTO_FREE pg_keyeds heaviest = {0};
    span_cycle(graph, members, count, &heaviest);
    size_t filled = count;
    PG_EACH (item, &heaviest) {
        uint32_t from = graph->edges.items[item->value].from;
        if (!vertices[from].tree_callers && !vertices[from].queued) {
            vertices[from].queued = true;
            members[--filled] = from;
        }
    }
    for (size_t next = count; next-- > filled;) {
        const struct call_vertex *member = &vertices[members[next]];
        for (uint32_t i = 0; i < member->edge_count; i++) {
            const struct call_edge *edge = &graph->edges.items[member->first_edge + i];
            if (edge->in_tree && !--vertices[edge->to].tree_callers)
                members[--filled] = edge->to;
        }
    }
}

static void enter(struct call_graph *graph, uint32_t number)
{
    graph->vertices.items[number].visit = graph->vertices.items[number].lowest = ++graph->visits;
    pg_vec_push(&graph->path, number);
    pg_vec_push(&graph->pending, number);
}

static void close_cycle(struct call_graph *graph, uint32_t root, bool sort)
{
    size_t first = graph->order.count;
    graph->cycles++;
    for (uint32_t member = UINT32_MAX; member != root;) {
        member = graph->pending.items[--graph->pending.count];
        graph->vertices.items[member].cycle = graph->cycles;
        pg_vec_push(&graph->order, member);
    }
    if (sort && graph->order.count - first > 1)
        sort_cycle(graph, graph->order.items + first, graph->order.count - first);
}

/* Tarjan's algorithm, which yields callees first. */
static void search_from(struct call_graph *graph, uint32_t start, bool sort)
{
    struct call_vertex *vertices = graph->vertices.items;
    for (enter(graph, start); graph->path.count;) {
        uint32_t number = pg_vec_last(&graph->path);
        struct call_vertex *vertex = &vertices[number];
        if (vertex->next_edge == vertex->edge_count) {
            graph->path.count--;
            if (vertex->lowest == vertex->visit)
                close_cycle(graph, number, sort);
            continue;
        }
        uint32_t to = graph->edges.items[vertex->first_edge + vertex->next_edge].to;
        if (!vertices[to].visit) {
            enter(graph, to);
            continue;
        }
        if (!vertices[to].cycle)
            vertex->lowest = PG_MIN(vertex->lowest, vertices[to].lowest);
        vertex->next_edge++;
    }
}

static void call_graph_deinit(struct call_graph *graph)
{
    free(graph->vertices.items);
    free(graph->edges.items);
    free(graph->path.items);
    free(graph->pending.items);
    free(graph->order.items);
}

void pg_call_order(const struct pg_names *names, struct pg_counter_slice calls, uint64_t cold, bool sort_cycles,
                   unsigned threads, pg_u32s *ret)
{
    PG_CLEANUP(call_graph_deinit) struct call_graph graph = {0};
    PG_AUTO_FREE uint32_t *numbers = pg_alloc(names->all.count, sizeof *numbers);
    add_vertices(&graph, names, calls, threads, numbers);
    add_edges(&graph, calls, cold, numbers);
    for (uint32_t i = 0; i < graph.vertices.count; i++)
        if (!graph.vertices.items[i].visit)
            search_from(&graph, i, sort_cycles);
    for (size_t i = graph.order.count; i--;)
        pg_vec_push(ret, graph.vertices.items[graph.order.items[i]].name);
}
