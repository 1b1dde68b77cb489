/* The files that the recorded processes mapped, and the tracked binary that each file matches. */
#pragma once

#include "base/str_set.h"
#include "collect/copies.h"
#include "collect/match_index.h"
#include "collect/tracked.h"

/* Why the samples in a mapped file count for no binary. */
enum pg_file_status {
    PG_FILE_USED,
    PG_FILE_NOT_A_FILE, /* such as anonymous memory, the vDSO or the kernel */
    PG_FILE_MISSING,
    PG_FILE_UNREADABLE,
    PG_FILE_REPLACED, /* the file at its path is another build */
    PG_FILE_NO_DEBUG_INFO,
    PG_FILE_NO_DEBUG_INFO_AFTER_BOLT,
    PG_FILE_NO_SYMBOLS,   /* for a layout */
    PG_FILE_NO_BLOCK_MAP, /* for Propeller's layout */
    PG_FILE_MISFITS,      /* it resembles a named binary, but its samples are not of that code */
};

struct pg_recorded_file_match {
    uint32_t binary;            /* an index of `tracked`, or PG_NO_BINARY */
    bool by_build_id;           /* the mapping has that binary's build id */
    enum pg_file_status status; /* known only with `all_binaries` */
};

/* Set `options` and `tracked`, and zero the rest. Only one thread may use the struct at a time. */
struct pg_recorded_files {
    const struct pg_collection_options *options;
    struct pg_tracked_list *tracked;

    struct pg_match_index index;
    struct pg_str_set keys; /* of each distinct file: its path, a NUL, a byte of flags, and its build id */
    PG_VEC(struct pg_recorded_file_match) matches; /* by an id of `keys` */
    pg_copies copies;
};

/* Opens a binary that the user named, and tracks it. Add all of them before the first mapping is placed. */
struct pg_error *pg_recorded_files_add_given(struct pg_recorded_files *files, const char *path);

/* As pg_sink's `place`. The image's `binary` becomes an index of the tracked binaries, its `file` an id of `keys`, and
 * its `copy`, unless that is 0, counts `copies` from 1. With `all_binaries`, no mapping is dropped, so that the samples
 * in every file can be counted. */
struct pg_error *pg_recorded_files_place(struct pg_recorded_files *files, const struct pg_mapping *mapping,
                                         struct pg_image *ret);

/* The path of an image's `file`, as recorded. It lives as long as `files` does. */
static inline const char *pg_recorded_file_path(const struct pg_recorded_files *files, uint32_t file)
{
    return pg_str_set_at(&files->keys, file).data;
}

/* The file's build id, as recorded; empty if the recording does not say. */
static inline struct pg_str pg_recorded_file_build_id(const struct pg_recorded_files *files, uint32_t file)
{
    return pg_str_from(pg_str_set_at(&files->keys, file), strlen(pg_recorded_file_path(files, file)) + 2);
}

void pg_recorded_files_deinit(struct pg_recorded_files *files);
