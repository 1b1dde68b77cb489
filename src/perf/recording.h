/* Reading a recording, as perf script text or as perf.data, into batches of samples. */
#pragma once

#include "perf/samples.h"

/* The content decides which form it is. "-" is standard input. Adds to *stats. */
struct pg_error *pg_recording_read(const char *path, const struct pg_recording_options *options,
                                   const struct pg_sink *sink, struct pg_recording_stats *stats);
