/* What the two layout algorithms take: pieces of code, and how often control passed from one to another. */
#pragma once

#include "base/vec.h"

/* A basic block or a function. */
struct pg_layout_node {
    uint64_t size, count;
};

/* Between two different nodes, by their indexes. No two edges have the same ends. */
struct pg_layout_edge {
    uint32_t from, to;
    uint64_t count;
};

struct pg_layout_graph {
    PG_VEC(struct pg_layout_node) nodes;
    PG_VEC(struct pg_layout_edge) edges;
};

static inline void pg_layout_graph_deinit(struct pg_layout_graph *graph)
{
    free(graph->nodes.items);
    free(graph->edges.items);
}

/* A key for sorting numbers that are not negative, from the largest down. The bit patterns of such doubles have the
 * same order as their values. */
static inline uint64_t pg_largest_first(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return ~bits;
}
