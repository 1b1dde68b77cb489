/* The parts of one line of perf script's text. Which columns it has depends on -F, so they are told apart by their form
 * and their padding. Lines are given without their line ends. */
#pragma once

#include "perf/chunk.h"

/* perf pads an address to this width. */
enum { PG_ADDRESS_COLUMNS = 16 };

/* perf's headers start with "#", and the notes in LLVM's tests with "//". */
static inline bool pg_script_is_comment(struct pg_str line)
{
    return pg_str_starts(line, "#") || pg_str_starts(line, "//");
}

/* Whether nothing that came up to the end of this line bears on the next. */
bool pg_script_ends_sample(struct pg_str line);

/* Whether the line is what -F srcline prints below an address. */
bool pg_script_is_source_line(struct pg_str line);

/* A line is some fields, then perhaps either branch entries or the text after "PERF_RECORD_". */
struct pg_script_line {
    struct pg_str fields, entries, event;
};

struct pg_script_line pg_script_split(struct pg_str line);

/* The process or thread that the fields name, or PG_NO_PID. */
int32_t pg_script_pid(struct pg_str fields);

/* Whether the line could be a pid, a thread id or a period that has lost the space after it. */
bool pg_script_is_bare_column(struct pg_str line);

/* What the columns before a sample's frames or branches say. */
struct pg_script_fields {
    int32_t pid;              /* as pg_script_pid gives it */
    struct pg_str event;      /* the sampling event's name without its last colon; or empty */
    uint64_t period, address; /* 0 where there is no such column */
    const char *address_end;  /* in the text, or NULL */
};

struct pg_script_fields pg_script_fields_of(struct pg_str text);

/* Whether a line without branches has the columns of a sample, unlike perf's messages and a program's own output. The
 * line must not be blank. */
bool pg_script_has_sample_columns(struct pg_str line);
