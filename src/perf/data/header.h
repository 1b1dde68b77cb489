/* The header of perf.data, which describes the events and says where the records are. */
#pragma once

#include "os/input.h"
#include "perf/data/catalog.h"

enum { PG_MAX_DATA_SECTION = 256 << 20 };

/* Whether a file that starts with these bytes is perf.data. */
bool pg_data_has_magic(struct pg_str head);

struct pg_data_header {
    uint64_t start, end; /* of the records */
    bool pipe;           /* the form of perf record -o -, in which records stand for the rest of the header */
    bool directory;      /* the form of perf record --threads, in which other files hold the samples */
    bool unfinished;     /* perf was killed before it wrote the size of the records */
    bool cut;            /* that, or the file is shorter than the header says */
};

/* Adds the events and build ids to the catalog. The input must be seekable, and `name` is for messages. */
struct pg_error *pg_data_header_read(const struct pg_input *input, const char *name, struct pg_catalog *catalog,
                                     struct pg_data_header *ret);
