/* What happens to a profile once it has its counts: the pre-inliner, trimming, nesting and the list of symbols. */
#pragma once

#include "profgen/context/list.h"
#include "profgen/count/probe_zeros.h"
#include "profgen/options.h"
#include "profgen/symbolize/symbolizer.h"

/* If the profile has full contexts, `list` must hold its nodes. Zeros that were put off are added after the
 * pre-inliner. Fills in the stats, except for the producer and the ledgers of samples and ranges. */
void pg_refine(struct pg_profile *profile, const struct pg_context_list *list, const struct pg_probe_zeros *zeros,
               const struct pg_symbolizer *symbolizer, const struct pg_generate_options *options,
               struct pg_generate_stats *stats);
