/* Making a profile's counts agree with each other. */
#pragma once

#include "profile/profile.h"

/* The sum of the counts of all lines of a profile. */
uint64_t pg_profile_line_sum(const struct pg_profile *profile, unsigned threads);

/* Raises the count of each line to the sum of its calls, if it is lower. */
void pg_node_raise_call_sites(struct pg_node *node);

/* For a function of a flat profile: raises its call sites, and adds to each total those of the inlinees below it. With
 * `from_lines`, each node's own share is first set to the sum of its lines. */
void pg_flat_function_total(struct pg_node *function, bool from_lines);
