/* Puts the lines of a chunk of text together into samples and process events. */
#pragma once

#include "perf/chunk.h"
#include "perf/script/bare_numbers.h"

enum { PG_MAX_SCRIPT_LINE = 1 << 20, PG_MAX_SCRIPT_FRAMES = 1 << 15, PG_MAX_SAMPLE_TEXT = 16 << 20 };

/* The parser may read so far beyond a chunk that lies in a file's mapping. */
enum { PG_SCRIPT_LOOKAHEAD = 40 << 10 };

/* Parses a chunk that starts between samples. Its bytes are either all of its buffer, or whole lines that are followed
 * by PG_SCRIPT_LOOKAHEAD readable bytes. `cut` says that the recording is known to have lost what came after it. */
void pg_script_parse(struct pg_chunk *chunk, const struct pg_recording_options *options,
                     enum pg_bare_numbers bare_numbers, bool cut);
