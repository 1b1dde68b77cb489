/* Keeps a store small: adds the intervals of past days up, and removes what is too old or too much.
 *
 * These rules make it safe to be killed at any moment, and to run in several processes at once:
 *
 * 1. A day is on the disk before its intervals are removed, and names them, so that series.h counts each only once.
 * 2. Only intervals of one origin are added up, which are those that were first written into one store. That store has
 *    all of them, so its day includes any day that was made from a copy of some of them.
 * 3. Only files with a store's own names are removed, and no symbolic link is followed. */
#pragma once

#include "base/warnings.h"

/* A day with more intervals is added up before it is over, since each file costs time whenever the store is tidied. */
enum { PG_MOST_INTERVAL_FILES = 1500 };

/* A member that is 0 sets no limit. */
struct pg_store_limits {
    uint64_t keep;     /* seconds */
    uint64_t max_size; /* bytes, of which each file and directory takes whole blocks of 4 KiB */
};

/* `now` is in seconds since 1970. If the store is too large, the intervals of today are added up too, and then the
 * oldest files are removed. A failure is a warning, and the other steps are still taken. */
void pg_store_tidy(const char *store, struct pg_store_limits limits, uint64_t now, pg_warnings *warnings);
