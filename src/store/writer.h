/* Adds intervals to a store, which is a directory of plain files; see tree.h and file.h.
 *
 *     PG_CLEANUP(pg_store_writer_deinit) struct pg_store_writer writer = {0};
 *     PG_TRY(pg_store_writer_open(&writer, directory, (struct pg_store_limits){.keep = PG_STORE_DEFAULT_KEEP}));
 *     for each interval:
 *         PG_CLEANUP(pg_interval_deinit) struct pg_interval interval = {0};
 *         PG_TRY(pg_interval_read(&interval, recording, NULL));
 *         PG_TRY(pg_store_add(&writer, &interval, start, end, &warnings));
 *
 * Any number of writers and readers may use a store at once, without locks, and a writer may be killed at any moment.
 */
#pragma once

#include "base/warnings.h"
#include "store/interval.h"
#include "store/tidy.h"

#define PG_STORE_DEFAULT_KEEP (UINT64_C(30) * PG_DAY)
#define PG_STORE_DEFAULT_MAX_SIZE (UINT64_C(1) << 30)

struct pg_store_writer {
    char *directory;
    char *host; /* the machine's name */
    struct pg_store_limits limits;
    uint64_t origin, id, next_interval; /* see file.h */
};

/* Fills a zeroed writer. It makes the directory if that is missing, and fails unless files can be written there. */
struct pg_error *pg_store_writer_open(struct pg_store_writer *writer, const char *directory,
                                      struct pg_store_limits limits);

/* Writes a file for each build that has samples, and then tidies the store, even if the interval is empty or could not
 * be written. The times are seconds since 1970. Afterwards the interval can only be released.
 *
 * After a failure, such as a full disk, the interval is lost in whole or in part, and the writer can go on with the
 * next. A failure to tidy is only a warning. */
struct pg_error *pg_store_add(struct pg_store_writer *writer, struct pg_interval *interval, uint64_t start,
                              uint64_t end, pg_warnings *warnings);

void pg_store_writer_deinit(struct pg_store_writer *writer);
