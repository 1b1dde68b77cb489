/* The choice of an output format, and the settings that only some formats have. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each has an entry in the table in writer.c. */
enum pg_format {
    PG_FORMAT_TEXT,
    PG_FORMAT_BINARY,
    PG_FORMAT_EXTBINARY,
    PG_FORMAT_GCC,
    PG_FORMAT_COUNTERS,
    PG_FORMAT_BOLT,
    PG_FORMAT_PROPELLER,
    PG_FORMAT_COUNT,
};

struct pg_write_options {
    enum pg_format format;
    bool md5, compress;    /* ext-binary only */
    uint64_t gcov_version; /* 0 for the profile's own */
    unsigned threads;      /* 0 is the same as 1 */
};
