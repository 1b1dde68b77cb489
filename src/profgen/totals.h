/* Making a profile's counts agree with each other. */
#pragma once

#include "profile/profile.h"

/* Sets the node's own total to the sum of its lines. */
void pg_node_total_from_lines(struct pg_node *node);

/* The sum of the counts of all lines in and below a node. */
uint64_t pg_node_line_sum(const struct pg_node *node);

/* A line that calls ran at least as often as its calls. */
void pg_node_raise_call_sites(struct pg_node *node);

/* Raises the call sites of a flat profile, and adds to each total those of the inlinees below it. */
void pg_flat_profile_total(struct pg_profile *profile, bool from_lines);
