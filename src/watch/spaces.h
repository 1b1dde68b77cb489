/* The code that each sampled process has mapped. Unlike the reader of a recording, this keeps nothing of the past, so
 * its memory depends only on the processes that exist. */
#pragma once

#include "base/table.h"
#include "perf/data/format.h"

struct pg_live_mapping {
    uint64_t start, end, offset;
    char *path; /* as recorded */
    struct pg_mapped_build_id build_id;
    uint64_t inode, time; /* as in pg_file_in_process; the inode is 0 if there is a build id */

    /* The user's cache: the file's build in the interval with this serial number. They start as 0. */
    uint64_t interval;
    uint32_t build;
};

struct pg_live_space {
    int32_t pid;
    uint64_t gone_at;                        /* when the process was found to have ended, or 0 */
    PG_VEC(struct pg_live_mapping) mappings; /* of files only; they rise and do not overlap */
};

/* A zeroed one is empty. */
struct pg_live_spaces {
    PG_VEC(struct pg_live_space) all;
    struct pg_table by_pid;
};

/* It stays valid until the spaces change. NULL if nothing is known of the process. */
struct pg_live_space *pg_live_space_of(const struct pg_live_spaces *spaces, int32_t pid);

/* `space` may be NULL. */
struct pg_live_mapping *pg_live_mapping_at(const struct pg_live_space *space, uint64_t address);

/* Replaces what the mapping overlaps, and copies its path. Memory without a file that lies within a file's code is
 * taken for a copy of that code, as a program makes to get huge pages, and changes nothing. */
void pg_live_spaces_map(struct pg_live_spaces *spaces, int32_t pid, const struct pg_live_mapping *mapping);
void pg_live_spaces_fork(struct pg_live_spaces *spaces, int32_t parent, int32_t child);
void pg_live_spaces_exec(struct pg_live_spaces *spaces, int32_t pid);

/* Notes which processes have ended by `now`, and forgets those that were noted before `counted_until`, since no
 * sample of theirs can still come. */
void pg_live_spaces_prune(struct pg_live_spaces *spaces, uint64_t now, uint64_t counted_until);

/* Leaves it empty. */
void pg_live_spaces_deinit(struct pg_live_spaces *spaces);
