/* What became of the samples of the recordings, from one binary's point of view. */
#pragma once

#include "collect/collection.h"
#include "counters/ledger.h"

/* `own` is what the binary's unwinders counted. */
struct pg_ledger pg_sample_ledger(const struct pg_collection *collection, const struct pg_unwind_stats *own);
