/* The basic blocks of some of a binary's functions, found from the instructions alone, and the edges between them.
 * A call does not end a block. */
#pragma once

#include "binary/code.h"

#define PG_NO_BLOCK UINT32_MAX

struct pg_flow_block {
    uint32_t first, last; /* instructions */
    uint32_t instructions;
    uint32_t function; /* an index of the code's symbol ranges */
};

enum pg_flow_edge_kind { PG_EDGE_FALL_THROUGH, PG_EDGE_JUMP, PG_EDGE_CALL };

/* Only direct jumps and calls have one. */
struct pg_flow_edge {
    enum pg_flow_edge_kind kind;
    uint32_t from, to;       /* blocks; `to` is PG_NO_BLOCK if the target is not in the graph */
    uint32_t source, target; /* pcs; the target may be PG_EXTERNAL */
};

/* A zeroed graph is empty. */
struct pg_flow_graph {
    PG_VEC(struct pg_flow_block) blocks; /* rising */
    PG_VEC(struct pg_flow_edge) edges;   /* by `from` */
};

/* Fills a zeroed graph with the functions that hold these instructions, and those that they call or jump to. */
void pg_flow_graph_init(struct pg_flow_graph *graph, const struct pg_code *code, const pg_u32s *pcs);

/* The block that holds the instruction, or PG_NO_BLOCK. */
uint32_t pg_flow_block_at(const struct pg_flow_graph *graph, uint32_t pc);

void pg_flow_graph_deinit(struct pg_flow_graph *graph);
