/* Finds and reads a source file that debug information names, even if the source tree has moved since the build. */
#pragma once

#include "report/report.h"

/* A zeroed struct is empty. */
struct pg_source_file {
    char *path;               /* the path that was read, or else the first that was tried */
    struct pg_error *problem; /* why no file could be used, or NULL */
    bool has_changed;         /* the problem is that the file differs from the one that was compiled */
    time_t time;              /* when it was last written */
    pg_buffer bytes;
    PG_VEC(struct pg_str) lines; /* of `bytes`, without their line ends; none if there is a problem */
};

/* Replaces the contents of `file`. If mappings apply to the recorded path, the one with the longest `from` gives the
 * only path that is tried. Otherwise this tries the recorded path, and then ever shorter suffixes of it under the
 * current directory. If the MD5 digest is known, only a file that has it is accepted. */
void pg_source_file_find(struct pg_source_file *file, struct pg_str recorded, const struct pg_file_md5 *md5,
                         const struct pg_source_mapping *mappings, size_t mapping_count);

void pg_source_file_deinit(struct pg_source_file *file);
