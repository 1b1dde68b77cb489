/* Handing each sample of a batch to the unwinders of the binaries that it touches. */
#pragma once

#include "collect/sample_ledger.h"

/* Threads may call this at once, each with its own `worker`. A sample that touches several binaries counts for each. */
struct pg_error *pg_count_batch(const struct pg_tracked_list *list, const struct pg_collection_options *options,
                                unsigned worker, const struct pg_batch *batch, struct pg_takers *takers);
