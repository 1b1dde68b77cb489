/* Parsing the usual lines with the host's vector instructions.
 *
 * Whatever these functions accept, the portable code reads to the same values, and whatever they refuse is left to it.
 * They may read up to 32 KiB and a few hundred bytes beyond `at`, but at most 200 bytes beyond the next newline. */
#pragma once

#include "perf/chunk.h"

struct pg_script_vector {
    /* Appends the branch entries from here to the end of the line, and returns where the next line starts. For
     * anything unusual, it appends nothing and returns NULL. */
    const char *(*entries)(const char *at, struct pg_batch *batch);

    /* Appends frames while the lines before `end` are a tab, 16 columns of address, and perhaps a symbol or a library
     * that is not marked as inlined. It may stop early. Returns where the next line starts. */
    const char *(*frames)(const char *at, const char *end, struct pg_batch *batch);

    /* False unless 16 columns hold spaces and then an address. */
    bool (*address)(const char *at, uint64_t *ret);
};

/* NULL if this CPU lacks the instructions. */
const struct pg_script_vector *pg_script_vector(void);
