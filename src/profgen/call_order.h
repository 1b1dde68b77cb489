/* The order in which the pre-inliner visits functions: callers before callees, as LLVM finds it. */
#pragma once

#include "base/sort.h"
#include "profile/profile.h"

/* Sums the calls between all nodes of a context trie, keyed by the names of caller and callee. The root's name is 0. */
void pg_calls_sum(const struct pg_profile *profile, pg_keyeds *ret);

/* Calls no more frequent than `cold` are left out, unless it is 0. With `sort_cycles`, the functions of a cycle are
 * ordered by their most frequent calls. Appends names. */
void pg_call_order(const struct pg_names *names, const pg_keyeds *sums, uint64_t cold, bool sort_cycles, pg_u32s *ret);

/* How often a context was called from its caller, both of which have samples. */
uint64_t pg_call_count(const struct pg_profile *profile, const struct pg_node *callee);
