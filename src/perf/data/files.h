/* The files that make up a perf.data recording: one, or with perf record --threads, one more for each thread. */
#pragma once

#include "perf/data/header.h"
#include "perf/data/stream.h"
#include "perf/scheduler.h"
#include "perf/stored_file.h"

/* The stored bytes that give one chunk. */
struct pg_data_extent {
    uint64_t start, end;
};

struct pg_data_input {
    const char *name; /* for messages */
    struct pg_input *owned_input;
    struct pg_stored_file stored;
    uint64_t start, end; /* of the records */
    bool unfinished;     /* perf was killed, so that anything may follow the last record */
    bool wants_traces;   /* the survey notes hardware traces, and the switches between processes that they need */

    /* What the survey finds. The file starts with plain records, which can be read in any order. From `plain_end`,
     * which is at the first record that is compressed, damaged or cut, it can only be read as a stream. */
    uint64_t plain_end;
    PG_VEC(struct pg_data_extent) plain_chunks, stream_chunks;
    pg_buffer notable; /* records other than samples; see pg_data_notable_cut */
    pg_data_traces traces;
    bool cut;

    /* For whichever pass is reading the file. */
    struct pg_data_stream stream;
    struct pg_turn_sequence sequence;
};

struct pg_data_files {
    struct pg_data_header header;
    PG_VEC(struct pg_data_input) all; /* the one with the header first */
    uint64_t size;                    /* of all together */
};

/* Fills a zeroed struct, and adds to the catalog what the header says. `path` names the input, which in the directory
 * form is the file "data". Input that is compressed or a pipe is first copied to a temporary file. */
struct pg_error *pg_data_files_open(struct pg_data_files *files, const char *path, struct pg_input *input,
                                    const struct pg_recording_options *options, struct pg_catalog *catalog);

/* Also after a failure to open them. */
void pg_data_files_close(struct pg_data_files *files);

/* Makes the file's stream start afresh at `plain_end`, with turn 0. */
void pg_data_file_rewind(struct pg_data_input *file);
