/* A series is all that one host has stored for one build. This reads its files so that each interval counts once.
 *
 * A series may hold an interval several times. A writer may have been killed after it wrote a day and before it removed
 * the day's intervals, or rsync may have brought the day into a store that has the intervals from an earlier run. So
 * the files are taken from the largest set of intervals to the smallest, and one that has an interval of an earlier
 * file is passed over. The intervals of a damaged day thus still count if their own files are there.
 *
 * That loses nothing as long as any two sets are either disjoint or one within the other. tidy.h sees to that. */
#pragma once

#include "base/warnings.h"
#include "store/file.h"

struct pg_series {
    const char *build, *host;
    const pg_sorted_strings *directories; /* several, if copies of stores lie side by side */
};

struct pg_series_visitor {
    void *context;

    /* Whether to read the file whose time ends then. */
    bool (*wants)(void *context, uint64_t end);

    /* A file that counts. */
    void (*take)(void *context, const char *path, const struct pg_store_header *header,
                 const struct pg_store_body *body);

    /* A file whose intervals are all in those that were taken. May be NULL. */
    void (*superseded)(void *context, const char *path);

    /* A writer has replaced files meanwhile, and the reading starts again. Forget all that was taken. */
    void (*restart)(void *context);
};

/* A file that is damaged or cannot be read gets a warning. */
struct pg_error *pg_series_read(struct pg_series series, const struct pg_series_visitor *visitor,
                                pg_warnings *warnings);
