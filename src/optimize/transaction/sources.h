/* Notices a source that changes during the run. The builds would then be of different programs. */
#pragma once

#include "base/names.h"
#include "optimize/build.h"
#include "optimize/transaction/transaction.h"

struct pg_watched_source {
    const char *path; /* real */
    uint64_t hash, change_time;
    bool is_generated; /* the baseline's build wrote it, so later builds may too */
};

/* Start with a zeroed list. */
struct pg_sources {
    PG_VEC(struct pg_watched_source) all;
    struct pg_names paths;
};

/* Lists what the baseline's build compiled. The compilers do not tell which headers they read, so it adds all headers
 * below the working directory and beside the compiled files. The journal gets the times of the compiled files. */
struct pg_error *pg_sources_list(struct pg_sources *sources, struct pg_transaction *transaction,
                                 const struct pg_build *build);

/* An error if a source has other contents now. Right after a build, a generated source may. */
struct pg_error *pg_sources_check(struct pg_sources *sources, bool is_after_build);

void pg_sources_deinit(struct pg_sources *sources);
