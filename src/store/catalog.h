/* Lists what stores hold, from the names alone. Its memory follows the builds and hosts, and not the days. */
#pragma once

#include "base/str_set.h"
#include "base/warnings.h"
#include "store/file.h"

struct pg_cataloged_series {
    char *host;
    pg_sorted_strings directories;
};

struct pg_cataloged_build {
    char *name;
    PG_VEC(struct pg_cataloged_series) series; /* by host */
    pg_sorted_strings code_copies;
    uint64_t newest; /* the latest end of a file that does not lie in the future, or 0 */
};

struct pg_cataloged_recording {
    char *path;
    uint64_t time; /* when the file was last written */
};

/* Set `horizon`, and leave the rest zero. */
struct pg_store_catalog {
    uint64_t horizon;                         /* a later time lies in the future, and comes from a wrong clock */
    PG_VEC(struct pg_cataloged_build) builds; /* by name */
    PG_VEC(struct pg_cataloged_recording) recordings;
    pg_sorted_strings partial_sums; /* see partial.h */
    pg_sorted_strings binaries;     /* ELF files that lie among the recordings */
    size_t series_directories;      /* of all builds together */
    struct pg_str_set seen;         /* the files and directories so far, by device and inode */
};

/* Adds a store, a file of partial sums or a recording. A directory may hold further stores and recordings, down to a
 * few levels. With `has_any_recording`, each of its files is taken for a recording, unless it is an ELF file.
 * Otherwise only perf.data is, which is known by its first bytes. */
struct pg_error *pg_store_catalog_add(struct pg_store_catalog *catalog, const char *path, bool has_any_recording);

/* NULL if no store has a build of that name. */
const struct pg_cataloged_build *pg_store_catalog_find(const struct pg_store_catalog *catalog, const char *name);

void pg_store_catalog_deinit(struct pg_store_catalog *catalog);

/* Whether the path leads to a directory, other than the one that perf record --threads writes. */
bool pg_is_directory_of_inputs(const char *path);
