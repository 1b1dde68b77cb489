/* The text that perf script prints. */
#pragma once

#include "base/input.h"
#include "perf/spaces.h"

enum {
    PG_MAX_LINE = 1 << 20,
    PG_MAX_FRAMES = 1 << 15,
    PG_MAX_SAMPLE_TEXT = 16 << 20,
};

struct pg_error *pg_script_read(struct pg_input *input, struct pg_spaces *spaces, struct pg_recording_stats *stats);

/* Parses a chunk that starts between samples. `cut` says that its end is known not to be the recording's. */
void pg_script_parse(struct pg_chunk *chunk, const struct pg_recording_options *options, bool cut);

/* Whether nothing that came up to the end of this line bears on the next. */
bool pg_script_ends_sample(struct pg_str line);

/* Whether it is what -F srcline prints below an address. */
bool pg_script_is_source_line(struct pg_str line);

/* A line is some fields, then perhaps branch entries or an event. */
struct pg_script_line {
    struct pg_str fields, entries, event;
};

struct pg_script_line pg_script_split(struct pg_str line);

/* The process or thread that the fields name, or PG_NO_PID. */
int32_t pg_script_pid(struct pg_str fields);

/* The name of the sampling event that the fields give, without its last colon; or empty. */
struct pg_str pg_script_event_name(struct pg_str fields);

/* Whether a line without branches has the columns of a sample, unlike perf's messages and a program's own output. */
bool pg_script_has_sample_columns(struct pg_str line);

/* Appends the taken branches up to the first broken entry. False if there is one. */
bool pg_script_entries(struct pg_str entries, struct pg_batch *batch);

/* Whether the last entry has all the fields that every perf prints. */
bool pg_script_entries_are_whole(struct pg_str entries);

/* Takes what follows "PERF_RECORD_". False if it is a broken mapping. */
bool pg_script_event(struct pg_str text, struct pg_chunk *chunk);

/* Quick ways through the usual lines. They return where the next line starts. */
struct pg_script_vector {
    /* Appends the entries from here to the end of the line. For anything unusual, does nothing and returns NULL. */
    const char *(*entries)(const char *at, struct pg_batch *batch);

    /* Appends some frames while lines are a tab and 16 columns of address. */
    const char *(*frames)(const char *at, struct pg_batch *batch);

    /* Whether 16 columns are spaces, then an address. */
    bool (*is_address)(const char *at);
};

/* NULL if this processor lacks the instructions. */
const struct pg_script_vector *pg_script_vector(void);
