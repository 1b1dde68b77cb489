/* The PERF_RECORD_ lines, which tell what processes did to their address spaces. */
#pragma once

#include "perf/chunk.h"

/* Takes what follows "PERF_RECORD_". False if it is a broken mapping. */
bool pg_script_event(struct pg_str text, struct pg_chunk *chunk);
