/* Turns a build's stored traces into counters, by the rules that the unwinder has for samples without call stacks. */
#pragma once

#include "collect/stability.h"
#include "store/sum.h"

/* Fills empty counters and an empty loop excess from a sealed sum. It fails if the traces do not fit the code. */
struct pg_error *pg_build_sum_replay(const struct pg_build_sum *sum, const struct pg_binary *binary,
                                     enum pg_layout_use layout, struct pg_counters *counters,
                                     struct pg_target_sums *loop_excess);

/* The stability of a sealed sum, which needs no binary. */
struct pg_stability pg_build_sum_stability(const struct pg_build_sum *sum);
