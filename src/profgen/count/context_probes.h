/* Context-sensitive profiles by pseudo-probes. */
#pragma once

#include "counters/counters.h"
#include "profgen/context/list.h"
#include "profgen/count/probe_zeros.h"

/* Fills a profile that has no nodes yet, and a zeroed list of them, from the counters of pg_find_probe_contexts. */
void pg_count_context_probes(struct pg_profile *profile, const struct pg_probe_zeros *zeros,
                             const struct pg_counters *counters, unsigned threads, struct pg_context_list *list);
