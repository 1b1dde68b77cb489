/* Branch entries with libraries, as -F dso prints them: "0x401158(/opt/app)/0x401150(/opt/app)/P/-/-/3". */
#pragma once

#include "perf/samples.h"

/* As `entries` in struct pg_script_vector. The CPU must have AVX2 and BMI2. */
const char *pg_avx2_library_entries(const char *line, struct pg_batch *batch);
