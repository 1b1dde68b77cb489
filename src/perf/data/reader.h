/* Reading perf.data, in its file, pipe and directory forms. */
#pragma once

#include "os/input.h"
#include "perf/spaces/spaces.h"

/* Hands the recording to the sink of `spaces`, and adds to *stats. `path` names the input, which in the directory form
 * is the file "data". */
struct pg_error *pg_data_read(const char *path, struct pg_input *input, struct pg_spaces *spaces,
                              struct pg_recording_stats *stats);
