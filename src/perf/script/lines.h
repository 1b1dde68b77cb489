/* Puts the lines of a chunk of text together into samples and events. */
#pragma once

#include "perf/chunk.h"

enum {
    PG_MAX_SCRIPT_LINE = 1 << 20,
    PG_MAX_SCRIPT_FRAMES = 1 << 15,
    PG_MAX_SAMPLE_TEXT = 16 << 20,
};

/* Parses a chunk that starts between samples. `cut` says that its end is known not to be the recording's. */
void pg_script_parse(struct pg_chunk *chunk, const struct pg_recording_options *options, bool cut);
