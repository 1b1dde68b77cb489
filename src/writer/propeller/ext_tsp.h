/* Orders the basic blocks of a function by the extended travelling salesman objective, with the greedy algorithm of
 * Newell and Pupyrev, "Improved Basic Block Reordering" (2020).
 *
 * An edge scores its whole count if it falls through. A short jump scores up to a tenth of that, and less the longer it
 * is, since it may still stay in the cache. Each block starts as a chain of its own, and the two chains whose joining
 * gains most are joined until none gains. For that, the first of them may be cut in two:
 *
 *     0 ──▶ 1 ──▶ 3      The edges 0→1 and 1→3 have the count 1, and 0→2 and 2→3 have 99.
 *     └───▶ 2 ────┘      The chains become [0 2], [0 2 3] and [0 2 3 1], so the usual path takes no branch.
 */
#pragma once

#include "writer/propeller/graph.h"

/* Appends the indexes of all nodes in their new order. Node 0 is the entry, and stays first. */
void pg_ext_tsp_order(const struct pg_layout_graph *graph, pg_u32s *ret);
