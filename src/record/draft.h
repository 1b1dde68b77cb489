/* An output file that is written piece by piece, and takes its name only when it is complete.
 *
 * The draft of a regular file lies in the same folder, so the output needs its size on the disk only once. It has no
 * name where the file system allows that, so that nothing is left behind if profgen is killed. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/str.h"

struct pg_draft {
    const char *path; /* borrowed */
    char *target;     /* the path without symbolic links; NULL for a device or a pipe, which gets a copy at the end */
    char *temporary;  /* the name under which the draft exists, or NULL */
    int fd;
    uint64_t size; /* of what has been written */
};

/* Fails if the output cannot be written. Call pg_draft_close even then. */
struct pg_error *pg_draft_open(struct pg_draft *draft, const char *path);

/* Returns 0 or an errno value. After a failure, `size` counts the bytes that did fit. */
int pg_draft_write_at(struct pg_draft *draft, uint64_t offset, struct pg_str bytes);

/* Makes the first `size` bytes the output. An old file is replaced, and passes on its permissions. */
struct pg_error *pg_draft_publish(struct pg_draft *draft, uint64_t size);

/* Discards a draft that was not published. Accepts a zeroed one. */
void pg_draft_close(struct pg_draft *draft);
