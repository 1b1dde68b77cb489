/* The post-link stage: records the optimised build, lays out its code with BOLT or Propeller, and keeps that only if it
 * works as before and does not measure slower. */
#pragma once

#include "optimize/optimizer.h"

/* These two let a request fail before the long builds, if BOLT is missing or the compilers have no Propeller. They do
 * nothing if the request has no such stage. The second judges the last build, and may change the kind of profile. */
struct pg_error *pg_post_link_find_tool(const struct pg_optimizer *optimizer);
struct pg_error *pg_post_link_check_build(const struct pg_optimizer *optimizer);

/* The tree must hold the optimised build. The workload is recorded for this many runs. */
struct pg_error *pg_post_link_run(struct pg_optimizer *optimizer, uint64_t runs);
