/* Branch entries without libraries, as in "0x401158/0x401150/P/-/-/3". */
#pragma once

#include "perf/samples.h"

/* As `entries` in struct pg_script_vector. The CPU must have AVX2 and BMI2. */
const char *pg_avx2_plain_entries(const char *line, struct pg_batch *batch);
