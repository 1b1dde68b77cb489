/* Orders functions by call-chain clustering, from Ottoni and Maher, "Optimizing Function Placement for Large-Scale
 * Data-Center Applications" (2017).
 *
 * Each function starts as a cluster of its own. From the hottest function down, its cluster is appended to that of its
 * most frequent caller, unless that would outgrow a huge page. Then the clusters are sorted by their counts for each
 * byte. */
#pragma once

#include "writer/propeller/graph.h"

/* The nodes are functions, and the edges are calls. Appends the indexes of all nodes in their new order. */
void pg_order_functions(const struct pg_layout_graph *graph, pg_u32s *ret);
