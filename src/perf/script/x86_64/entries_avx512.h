/* Branch entries without libraries, for processors that can permute the bytes of a 64-byte vector. */
#pragma once

#include "perf/samples.h"

/* Whether the processor has the instructions. Call this before the function below. Any thread may. */
bool pg_avx512_entries_prepare(void);

/* As `entries` in struct pg_script_vector, but it also refuses an address of more than 12 digits. */
const char *pg_avx512_plain_entries(const char *line, struct pg_batch *batch);
