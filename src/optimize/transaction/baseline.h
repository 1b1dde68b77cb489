/* Saves the files that the project's own build made, and follows what later builds do to them.
 *
 * A compiled file is always the build's. Any other file that changes during a build may as well be the user's, who goes
 * on working in the tree. Such a file counts as the build's only if the baseline's build created it, and it has never
 * changed between builds. */
#pragma once

#include "base/names.h"
#include "optimize/build.h"
#include "optimize/transaction/transaction.h"

struct pg_saved_file {
    const char *path;
    uint64_t number;      /* of its copy */
    uint64_t change_time; /* after the last build */
    bool is_older;        /* it was there before the baseline's build */
    bool is_users;        /* it has changed between builds */
    bool is_rewritten;    /* by a later build */
};

/* Start with a zeroed baseline. */
struct pg_baseline {
    struct pg_names older_files;         /* the paths in the tree before the baseline's build */
    struct pg_names saved_files;         /* real paths */
    PG_VEC(struct pg_saved_file) others; /* the saved files that are not compiled */
    bool is_saved;
    char *delivered; /* NULL, or a file outside the project that a later build has copied or packed */
};

/* Call this before the baseline's build. */
struct pg_error *pg_baseline_list_tree(struct pg_baseline *baseline, const struct pg_transaction *transaction);

/* Copies what the build made below the working directory, and what it compiled elsewhere. It includes the programs
 * that workloads have compiled since. */
struct pg_error *pg_baseline_save(struct pg_baseline *baseline, struct pg_transaction *transaction,
                                  const struct pg_build *build);

/* Call these around each later build, also if that fails. */
void pg_baseline_before_build(struct pg_baseline *baseline);
struct pg_error *pg_baseline_after_build(struct pg_baseline *baseline, struct pg_transaction *transaction,
                                         const struct pg_build *build);

/* A file that a later build has changed and that a rollback must leave alone, such as an archive of the programs that
 * was already there, or a package outside the project. NULL if there is none. */
const char *pg_baseline_find_unrestorable(const struct pg_baseline *baseline, const struct pg_transaction *transaction);

void pg_baseline_deinit(struct pg_baseline *baseline);
