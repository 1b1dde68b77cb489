/* Visiting functions on several threads, with the result of visiting them one after the other.
 *
 * The pre-inliner's visit of a function touches only that function's nodes and what lies below them. Promotion only
 * ever removes the outer frames of a context, so two functions that no context holds together at the start never come
 * to share a node. Their visits can therefore run in either order, or at once. All other pairs keep their order.
 *
 * With the contexts [main @ parse @ next] and [main @ eval], and the order main, eval, parse, next, the visit of main
 * comes first. Then eval can run beside parse, and next follows parse. */
#pragma once

#include "base/threads.h"
#include "profgen/context/list.h"

typedef void pg_function_visitor(void *context, unsigned worker, uint32_t name);

/* Visits each function of `order`, whose names are distinct and below `name_count`. The list must still match its
 * nodes' parents when this is called. */
void pg_visit_functions(const struct pg_context_list *list, const pg_u32s *order, size_t name_count, unsigned threads,
                        pg_function_visitor *visit, void *context);
