/* Finds the binary of a stored build, with its debug information.
 *
 * The instructions come from the first of these that is of that build:
 *
 * 1. The directory .build-id under the root of the debug files.
 * 2. The paths at which the build ran.
 * 3. Any file under that root, if the user named it, or among the recordings.
 * 4. The store's copy of the code.
 * 5. debuginfod.
 *
 * The debug information is in one of those files, or is found as for any binary. */
#pragma once

#include "binary/binary.h"
#include "store/catalog.h"
#include "store/sum.h"

struct pg_indexed_file {
    char *build, *path;
    bool has_code, has_debug_info;
};

/* Set the first two members, and leave the rest zero. */
struct pg_binary_finder {
    const struct pg_store_catalog *catalog;
    const char *debug_root; /* NULL for the default */
    bool has_index;
    PG_VEC(struct pg_indexed_file) index; /* the files of step 3, which are read when first needed */
};

void pg_binary_finder_deinit(struct pg_binary_finder *finder);

/* A binary that is not found, or has no debug information, gives PG_ERROR_NOT_FOUND with a message of one line. A
 * damaged file or a server that cannot be reached adds a warning. */
struct pg_error *pg_stored_binary_open(struct pg_binary_finder *finder, const struct pg_build_sum *sum,
                                       struct pg_binary **ret, pg_warnings *warnings);
