#include "profgen/call_order.h"

struct edge {
    uint32_t from, to;
    uint64_t weight;
    bool in_tree;
};

/* Functions are numbered in the order of their names. */
struct vertex {
    uint32_t name, first_edge, edge_count;
    uint32_t visit, lowest, next_edge; /* of the search for cycles */
    uint32_t cycle, group, tree_callers;
    bool queued;
};

struct graph {
    PG_VEC(struct vertex) vertices;
    PG_VEC(struct edge) edges;
    pg_u32s path, pending, order;
    uint32_t visits, cycles;
};

uint64_t pg_call_count(const struct pg_profile *profile, const struct pg_node *callee)
{
    const struct pg_call *call = pg_node_find_call(callee->parent, callee->site, callee->name);
    uint64_t entries = pg_node_entry_count(profile, callee);
    return call ? PG_MAX(call->count, entries) : entries;
}

static bool name_before(const struct vertex *a, const struct vertex *b, const void *names)
{
    return pg_names_compare(names, a->name, b->name) < 0;
}

PG_DEFINE_SORT(sort_vertices, struct vertex, name_before)

static void sum_below(const struct pg_profile *profile, const struct pg_node *caller, struct pg_table *numbers,
                      pg_keyeds *ret)
{
    pg_node_prefetch_children(caller);
    PG_EACH (child, &caller->children) {
        const struct pg_node *node = child->node;
        uint64_t key = pg_pack(caller->name, node->name);
        uint32_t number = pg_table_get(numbers, key, 0);
        if (!number) {
            pg_vec_push(ret, (struct pg_keyed){key, 0});
            number = (uint32_t)ret->count;
            pg_table_put(numbers, key, 0, number);
        }
        if (node->has_samples && caller->has_samples)
            pg_count_add(&ret->items[number - 1].value, pg_call_count(profile, node));
        sum_below(profile, node, numbers, ret);
    }
}

void pg_calls_sum(const struct pg_profile *profile, pg_keyeds *ret)
{
    struct pg_table numbers = {0};
    sum_below(profile, &profile->root, &numbers, ret);
    pg_table_deinit(&numbers);
}

static void build(struct graph *graph, const struct pg_names *names, const pg_keyeds *sums, uint64_t cold)
{
    PG_AUTO_FREE uint32_t *numbers = pg_alloc(names->all.count, sizeof *numbers);
    pg_vec_reserve(&graph->vertices, 1);
    PG_EACH (sum, sums)
        if (!numbers[(uint32_t)sum->key]++)
            pg_vec_push(&graph->vertices, (struct vertex){.name = (uint32_t)sum->key});
    sort_vertices(graph->vertices.items, graph->vertices.count, names);
    for (uint32_t i = 0; i < graph->vertices.count; i++)
        numbers[graph->vertices.items[i].name] = graph->vertices.items[i].group = i;

    PG_AUTO_FREE pg_keyeds calls = {0};
    PG_EACH (sum, sums)
        if (sum->key >> 32 && (!cold || sum->value > cold))
            pg_vec_push(&calls,
                        (struct pg_keyed){pg_pack(numbers[sum->key >> 32], numbers[(uint32_t)sum->key]), sum->value});
    pg_sort_keyed(calls.items, calls.count);
    PG_EACH (call, &calls) {
        struct edge edge = {(uint32_t)(call->key >> 32), (uint32_t)call->key, call->value, false};
        if (!graph->vertices.items[edge.from].edge_count++)
            graph->vertices.items[edge.from].first_edge = (uint32_t)graph->edges.count;
        pg_vec_push(&graph->edges, edge);
    }
}

static uint32_t group_of(struct vertex *vertices, uint32_t at)
{
    while (vertices[at].group != at)
        at = vertices[at].group = vertices[vertices[at].group].group;
    return at;
}

/* Marks the heaviest calls that join a cycle's functions. Lists all its calls, heaviest first. */
static void span_cycle(struct graph *graph, const uint32_t *members, size_t count, pg_keyeds *heaviest)
{
    struct vertex *vertices = graph->vertices.items;
    for (size_t i = 0; i < count; i++) {
        const struct vertex *member = &vertices[members[i]];
        for (uint32_t at = member->first_edge; at < member->first_edge + member->edge_count; at++)
            if (vertices[graph->edges.items[at].to].cycle == member->cycle)
                pg_vec_push(heaviest, (struct pg_keyed){~graph->edges.items[at].weight, at});
    }
    pg_sort_keyed(heaviest->items, heaviest->count);
    PG_EACH (item, heaviest) {
        struct edge *edge = &graph->edges.items[item->value];
        uint32_t from = group_of(vertices, edge->from), to = group_of(vertices, edge->to);
        edge->in_tree = from != to;
        vertices[to].group = from;
        vertices[edge->to].tree_callers += edge->in_tree;
    }
}

/* Puts each function after those that it calls along the spanning tree. */
static void sort_cycle(struct graph *graph, uint32_t *members, size_t count)
{
    struct vertex *vertices = graph->vertices.items;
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
        const struct vertex *member = &vertices[members[next]];
        for (uint32_t i = 0; i < member->edge_count; i++) {
            const struct edge *edge = &graph->edges.items[member->first_edge + i];
            if (edge->in_tree && !--vertices[edge->to].tree_callers)
                members[--filled] = edge->to;
        }
    }
}

static void enter(struct graph *graph, uint32_t number)
{
    graph->vertices.items[number].visit = graph->vertices.items[number].lowest = ++graph->visits;
    pg_vec_push(&graph->path, number);
    pg_vec_push(&graph->pending, number);
}

static void close_cycle(struct graph *graph, uint32_t root, bool sort)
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
static void search_from(struct graph *graph, uint32_t start, bool sort)
{
    struct vertex *vertices = graph->vertices.items;
    for (enter(graph, start); graph->path.count;) {
        uint32_t number = pg_vec_last(&graph->path);
        struct vertex *vertex = &vertices[number];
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

void pg_call_order(const struct pg_names *names, const pg_keyeds *sums, uint64_t cold, bool sort_cycles, pg_u32s *ret)
{
    struct graph graph = {0};
    build(&graph, names, sums, cold);
    for (uint32_t i = 0; i < graph.vertices.count; i++)
        if (!graph.vertices.items[i].visit)
            search_from(&graph, i, sort_cycles);
    for (size_t i = graph.order.count; i--;)
        pg_vec_push(ret, graph.vertices.items[graph.order.items[i]].name);
    free(graph.vertices.items);
    free(graph.edges.items);
    free(graph.path.items);
    free(graph.pending.items);
    free(graph.order.items);
}
