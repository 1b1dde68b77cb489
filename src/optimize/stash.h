/* Copies of the baseline's programs and libraries, and putting them in the place of the optimised ones for a while, so
 * that one command can run both builds in turns. */
#pragma once

#include <sys/stat.h>

#include "optimize/build.h"
#include "optimize/compare/compare.h"

struct pg_stashed_file {
    char *path;     /* in the user's tree, without links */
    char *baseline; /* the copy */

    /* While the builds take turns: a second name for the optimised file, beside its path, and the file that was last
     * put at the path. */
    char *optimized;
    struct stat placed;
};

/* A zeroed stash is empty. */
struct pg_stash {
    char *directory;
    PG_VEC(struct pg_stashed_file) files;
};

/* Copies the programs and shared libraries that the build made below the working directory, or that it linked
 * elsewhere, to a temporary directory. */
struct pg_error *pg_stash_fill(struct pg_stash *stash, const struct pg_build *build);

/* NULL unless the stash has the file with this real path. */
const struct pg_stashed_file *pg_stash_find(const struct pg_stash *stash, const char *path);

/* Whether the file at its path has the same bytes as the baseline's. */
bool pg_stash_is_unchanged(const struct pg_stashed_file *file);

/* Puts one build's files at their paths; the first call takes what is there for the optimised build. Both builds get
 * fresh copies with the optimised file's times, so that neither gains from where its pages lie, and so that a build
 * system sees nothing to do. Files that the optimised build lacks are left out. */
struct pg_error *pg_stash_place(struct pg_stash *stash, enum pg_side side);

/* The path of a file that something else has replaced since pg_stash_place, or NULL. */
const char *pg_stash_find_replaced(const struct pg_stash *stash);

/* Puts the optimised files themselves back. */
struct pg_error *pg_stash_restore(struct pg_stash *stash);

/* Puts the stash's own files at their paths for good. */
struct pg_error *pg_stash_put_back(struct pg_stash *stash);

/* Calls pg_stash_restore, and deletes the copies. */
void pg_stash_deinit(struct pg_stash *stash);
