/* Writing a file atomically, so that a failure never leaves half of one.
 *
 * A regular file is replaced by renaming, and keeps its permissions and any symbolic link to it. */
#pragma once

#include <linux/limits.h>

#include "base/error.h"
#include "base/str.h"

/* Writes to a descriptor until all bytes are out. Returns 0 or an errno value. */
int pg_write_all(int fd, struct pg_str bytes);

/* Devices and pipes are written in place, and "-" is standard output. Fails for a file that pg_overwrite_check
 * refuses. */
struct pg_error *pg_output_write(const char *path, struct pg_str bytes);

/* An output that is written piece by piece, and takes its name only when it is complete.
 *
 * The draft of a regular file lies in the same directory, so the output needs its size on the disk only once. It has no
 * name where the file system allows that, so that nothing is left behind if profgen is killed. Only its
 * owner may read it, whatever the old file allowed, because a recording shows where programs lie in memory. */
struct pg_draft {
    const char *path; /* borrowed */
    char *target;     /* the path without symbolic links; NULL for a device or a pipe, which gets a copy at the end */
    int fd;
    uint64_t size;                 /* of what has been written */
    char temporary[PATH_MAX + 64]; /* the name under which the draft exists, or empty */
};

/* Fails if the output cannot be written. Call pg_draft_close even then. */
struct pg_error *pg_draft_open(struct pg_draft *draft, const char *path);

/* Returns 0 or an errno value. After a failure, `size` counts the bytes that did fit. */
int pg_draft_write_at(struct pg_draft *draft, uint64_t offset, struct pg_str bytes);

/* Makes the first `size` bytes the output. */
struct pg_error *pg_draft_publish(struct pg_draft *draft, uint64_t size);

/* Discards a draft that was not published. Accepts a zeroed one. */
void pg_draft_close(struct pg_draft *draft);
