/* The post-link stage: builds the project for BOLT or Propeller, records that build, and lays out its code. The layout
 * stays only if it runs right and does not measure slower than the build that has only the profile. */
#pragma once

#include "optimize/state.h"

/* Lets a request for BOLT fail before the long builds if BOLT is missing. */
struct pg_error *pg_post_link_find_tool(const struct pg_optimize_state *state);

/* Runs the stage that the request names. If it names none and its effort is PG_EFFORT_MAX, this tries BOLT, and
 * Propeller if BOLT is missing or fails; such a layout must be measurably faster.
 *
 * The tree must hold the verified build with the profile. If any part of the stage fails, that build is made again, and
 * the failure is at most a warning. */
struct pg_error *pg_post_link_run(struct pg_optimize_state *state);
