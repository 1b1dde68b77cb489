#include "writer/propeller/function_order.h"

#include "base/sort.h"

#define NO_FUNCTION UINT32_MAX

static const double largest_cluster = 2 << 20;

/* Joining a much colder cluster would only spread the hot code over more pages. */
static const double largest_density_ratio = 8;

struct clustered_function {
    uint32_t leader; /* an earlier function of its cluster, or itself if it is the first */
    uint32_t next;   /* in its cluster */
    const struct pg_layout_edge *hottest_call;

    /* These hold for the whole cluster, in its first function. */
    uint32_t last;
    double size, count;
};

static uint32_t cluster_of(struct clustered_function *functions, uint32_t index)
{
    while (functions[index].leader != index)
        index = functions[index].leader = functions[functions[index].leader].leader;
    return index;
}

static double density_of(const struct clustered_function *cluster)
{
    return cluster->count / cluster->size;
}

static void join_caller(struct clustered_function *functions, uint32_t index)
{
    if (!functions[index].hottest_call)
        return;
    uint32_t first = cluster_of(functions, functions[index].hottest_call->from), second = cluster_of(functions, index);
    struct clustered_function *caller = &functions[first], *callee = &functions[second];
    if (first == second || caller->size + callee->size > largest_cluster ||
        density_of(caller) > largest_density_ratio * (caller->count + callee->count) / (caller->size + callee->size))
        return;
    callee->leader = first;
    functions[caller->last].next = second;
    caller->last = callee->last;
    caller->size += callee->size;
    caller->count += callee->count;
}

/* Lists the clusters' first functions, the densest first. */
static void list_clusters(const struct clustered_function *functions, size_t count, pg_keyeds *ret)
{
    ret->count = 0;
    for (uint32_t i = 0; i < count; i++)
        if (functions[i].leader == i)
            pg_vec_push(ret, (struct pg_keyed){pg_largest_first(density_of(&functions[i])), i});
    pg_sort_keyed(ret->items, ret->count);
}

void pg_order_functions(const struct pg_layout_graph *graph, pg_u32s *ret)
{
    PG_AUTO_FREE struct clustered_function *functions = pg_alloc(graph->nodes.count, sizeof *functions);
    for (uint32_t i = 0; i < graph->nodes.count; i++) {
        struct pg_layout_node node = graph->nodes.items[i];
        functions[i] =
            (struct clustered_function){i, NO_FUNCTION, NULL, i, (double)PG_MAX(node.size, 1), (double)node.count};
    }
    PG_EACH (call, &graph->edges)
        if (!functions[call->to].hottest_call || call->count > functions[call->to].hottest_call->count)
            functions[call->to].hottest_call = call;

    PG_AUTO_FREE pg_keyeds order = {0};
    list_clusters(functions, graph->nodes.count, &order);
    PG_EACH (next, &order)
        join_caller(functions, (uint32_t)next->value);
    list_clusters(functions, graph->nodes.count, &order);
    PG_EACH (cluster, &order)
        for (uint32_t index = (uint32_t)cluster->value; index != NO_FUNCTION; index = functions[index].next)
            pg_vec_push(ret, index);
}
