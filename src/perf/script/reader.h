/* Reading the text that perf script prints. */
#pragma once

#include "os/input.h"
#include "perf/spaces/spaces.h"

/* Hands the recording to the sink of `spaces`, and adds to *stats. */
struct pg_error *pg_script_read(struct pg_input *input, struct pg_spaces *spaces, struct pg_recording_stats *stats);
