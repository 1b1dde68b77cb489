/* The parts of one line of perf script's text. */
#pragma once

#include "perf/chunk.h"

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
