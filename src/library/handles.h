/* What stands behind the opaque types of the public header. */
#pragma once

#pragma GCC visibility push(default)
#include "profgen.h"
#pragma GCC visibility pop

#include "profile/profile.h"

struct profgen_profile {
    struct pg_profile *profile; /* what the caller sees */
    bool states_kind;           /* see pg_merged_kind_add */
    bool from_gcc_file;         /* `profile` has GCC's names and discriminators */

    /* A generated profile has LLVM's names and discriminators, which GCC would not find. So it comes with a second
     * profile for GCC's format, or with the reason why the binary allows none. Both are NULL for any other profile. */
    struct pg_profile *gcc_profile;
    struct pg_error *gcc_error;
};

/* Runs the task so that a lack of memory becomes its error. A public error is an internal one under another name. */
static inline struct profgen_error *pg_public_call(pg_task *task, void *context)
{
    return (struct profgen_error *)pg_guard(task, context);
}
