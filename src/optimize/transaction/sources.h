/* Notices a source that changes during the run. The builds would then be of different programs. */
#pragma once

#include "base/names.h"
#include "optimize/build.h"
#include "optimize/transaction/transaction.h"

struct pg_watched_source {
    const char *path; /* real */
    uint64_t hash, change_time;
    uint64_t modification_time; /* after the baseline's build */
    bool is_generated;          /* the baseline's build wrote it, so later builds may too */
    bool may_be_edited; /* it changed in that build after its use, which is an edit unless the next build writes it too
                         */
};

/* Start with a zeroed list. */
struct pg_sources {
    PG_VEC(struct pg_watched_source) all;
    struct pg_names paths;

    struct pg_names older_paths; /* the sources and headers in the tree before the baseline's build */
    pg_u64s older_hashes;        /* by the path's id */
};

/* Call this before the baseline's build. */
struct pg_error *pg_sources_hash_tree(struct pg_sources *sources, const struct pg_transaction *transaction);

/* Lists what the baseline's build compiled. The compilers do not tell which headers they read, so it adds all headers
 * below the working directory and beside the compiled files. The journal gets the times of the compiled files.
 * It is an error if a source was edited during the build, after it had been compiled. For a header that error
 * comes from the check after the next build. */
struct pg_error *pg_sources_list(struct pg_sources *sources, struct pg_transaction *transaction,
                                 const struct pg_build *build);

/* An error if a source has other contents now. Right after a build, a generated source may. */
struct pg_error *pg_sources_check(struct pg_sources *sources, bool is_after_build);

void pg_sources_deinit(struct pg_sources *sources);
