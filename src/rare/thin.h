/* Chooses the functions to count: those whose samples are too few to tell how often each of their blocks runs. */
#pragma once

#include "collect/tracked.h"
#include "rare/plan.h"

/* Fills the plan's functions for a binary of a finished collection, which has no contexts. Counting makes code many
 * times slower, so together they have at most `budget` of the sampled ranges, in events. */
struct pg_error *pg_choose_thin_functions(struct pg_tracked *tracked, uint64_t budget, unsigned threads,
                                          struct pg_counting_plan *plan);
