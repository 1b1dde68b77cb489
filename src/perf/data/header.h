/* The header of perf.data, which describes the events and says where the records are. */
#pragma once

#include "base/input.h"
#include "perf/data/catalog.h"

enum { PG_MAX_DATA_SECTION = 256 << 20 };

bool pg_data_has_magic(struct pg_str head);

struct pg_data_header {
    uint64_t start, end; /* of the records */
    bool pipe, directory, unfinished, cut;
};

struct pg_error *pg_data_header_read(const struct pg_input *input, const char *name, struct pg_catalog *catalog,
                                     struct pg_data_header *ret);
