/* Context-sensitive profiles by source lines. */
#pragma once

#include "profgen/context/list.h"
#include "profgen/options.h"
#include "profgen/symbolize/symbolizer.h"

/* Fills a profile that has no nodes yet, and a zeroed list of them, from summed counters with named contexts. The
 * contexts of the functions that were called are added to the counters' trie. */
void pg_count_context_lines(struct pg_profile *profile, const struct pg_symbolizer *symbolizer,
                            struct pg_counters *counters, const struct pg_generate_options *options,
                            struct pg_context_list *list);
