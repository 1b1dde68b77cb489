/* The post-link stage: records the optimised build, lays out its code with BOLT or Propeller, and keeps that only if it
 * works as before and does not measure slower. */
#pragma once

#include "optimize/state.h"

/* Lets a request for BOLT fail before the long builds if BOLT is missing. */
struct pg_error *pg_post_link_find_tool(const struct pg_optimize_state *state);

/* The tree must hold the optimised build. The workload is recorded for this many runs. */
struct pg_error *pg_post_link_run(struct pg_optimize_state *state, uint64_t runs);
