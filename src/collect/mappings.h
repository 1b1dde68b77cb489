/* The mapped files of the recordings, and which tracked binary each of them is. */
#pragma once

#include "collect/copies.h"
#include "collect/match_index.h"
#include "collect/tracked.h"

/* Set the first two members, and zero the rest. One thread at a time may use it. */
struct pg_mapped_files {
    const struct pg_collection_options *options;
    struct pg_tracked_list *tracked;

    struct pg_match_index index;
    struct pg_names keys;  /* of each distinct file: its path, a NUL, and what else decides its match */
    pg_u32s binary_of_key; /* an index of `tracked`, or PG_NO_BINARY */
    pg_copies copies;
};

/* Opens a binary that the user named, and tracks it. Add all of them before the first mapping is placed. */
struct pg_error *pg_mapped_files_add_given(struct pg_mapped_files *files, const char *path);

/* As pg_sink's `place`. The image's `binary` becomes an index of the tracked binaries, its `file` an id of `keys`, and
 * its `copy`, unless that is 0, counts `copies` from 1. With `all_binaries`, no mapping is dropped, so that the samples
 * in every file can be counted. */
struct pg_error *pg_mapped_files_place(struct pg_mapped_files *files, const struct pg_mapping *mapping,
                                       struct pg_image *ret);

/* The path of an image's `file`, as recorded. It lives as long as `files` does. */
static inline const char *pg_mapped_file_path(const struct pg_mapped_files *files, uint32_t file)
{
    return pg_names_text(&files->keys, file).data;
}

void pg_mapped_files_deinit(struct pg_mapped_files *files);
