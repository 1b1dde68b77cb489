/* The order in which the pre-inliner visits functions: callers before callees, as LLVM finds it. */
#pragma once

#include "profile/profile.h"

/* `nodes` are all of a context trie's. Calls no more frequent than `cold` are left out, unless it is 0. With
 * `sort_cycles`, the functions of a cycle are ordered by their most frequent calls. Appends names. */
void pg_call_order(struct pg_profile *profile, const pg_nodes *nodes, uint64_t cold, bool sort_cycles, pg_u32s *ret);

/* How often a context was called from its caller, both of which have samples. */
uint64_t pg_call_count(const struct pg_profile *profile, const struct pg_node *callee);
