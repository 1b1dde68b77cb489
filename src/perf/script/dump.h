/* The samples in the text of perf report -D, which prints each record as it is stored. */
#pragma once

#include "perf/chunk.h"

/* Takes what follows "PERF_RECORD_" in the line of a sample, and adds the sample to the chunk. False if it is broken.
 */
bool pg_dump_sample(struct pg_str text, struct pg_chunk *chunk);
