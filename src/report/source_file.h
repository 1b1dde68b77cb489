/* Finds and reads a source file that debug information names, even if the source tree has moved since the build. */
#pragma once

#include "report/report.h"

/* A zeroed one is empty. */
struct pg_source_file {
    char *path;               /* the one that was read, or else the first that was tried */
    struct pg_error *problem; /* why that path could not be read, or NULL */
    pg_buffer bytes;
    PG_VEC(struct pg_str) lines; /* of `bytes`, without their line ends; none if there is a problem */
};

/* Replaces the contents of `file`. If mappings apply to the recorded path, the one with the longest `from` gives the
 * only path that is tried. Otherwise this tries the recorded path, and then ever shorter ends of it under the current
 * folder. */
void pg_source_file_find(struct pg_source_file *file, struct pg_str recorded, const struct pg_source_mapping *mappings,
                         size_t mapping_count);

void pg_source_file_deinit(struct pg_source_file *file);
