/* Adds up, for each build, what a catalog's stores and recordings hold.
 *
 * The time is linear in their size. The memory follows the sampled code of the builds and the number of series, and
 * not the number of days or intervals. The result is the same at any number of threads, and also if the parts of a
 * query are read apart and their partial sums are then read together. */
#pragma once

#include "perf/samples.h"
#include "store/catalog.h"
#include "store/query.h"
#include "store/sum.h"

/* Fills an empty list with sealed sums, each of which has samples. There is one for each build, unless the query names
 * a part. Release it after a failure too. `recording` says which samples of the recordings count, and has the number of
 * threads.
 *
 * Partial sums take the place of the catalog's other counts. A file that is damaged gets a warning and is left out. */
struct pg_error *pg_store_read(const struct pg_store_catalog *catalog, const struct pg_store_query *query,
                               const struct pg_recording_options *recording, pg_build_sums *ret, pg_warnings *warnings);
