/* Parsing the usual lines with the host's vector instructions. */
#pragma once

#include "perf/samples.h"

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
