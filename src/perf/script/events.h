/* The PERF_RECORD_ lines, which tell what processes did to their address spaces. */
#pragma once

#include "perf/chunk.h"

/* Takes what follows "PERF_RECORD_", and adds to the chunk's events or to its count of lost records. Other kinds of
 * record are ignored. False for a broken mapping. */
bool pg_script_event(struct pg_str text, struct pg_chunk *chunk);
