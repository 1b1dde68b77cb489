/* Chooses the kind of profile, and the flags of each build from the table in convert/compiler_flags.h. */
#pragma once

#include "optimize/build.h"

enum pg_recipe_kind {
    PG_RECIPE_BEST,     /* the default for the build's compilers */
    PG_RECIPE_LINES,    /* a flat profile by source lines */
    PG_RECIPE_PROBES,   /* a flat profile by pseudo-probes; clang only */
    PG_RECIPE_CONTEXTS, /* a context-sensitive profile by pseudo-probes; clang only */
    PG_RECIPE_KIND_COUNT,
};

extern const char *const pg_recipe_names[PG_RECIPE_KIND_COUNT];

/* The tool that lays out the code of the optimised build. */
enum pg_post_link { PG_NO_POST_LINK, PG_POST_LINK_BOLT, PG_POST_LINK_PROPELLER, PG_POST_LINK_COUNT };

extern const char *const pg_post_link_names[PG_POST_LINK_COUNT];

/* Replaces PG_RECIPE_BEST in *kind, and refuses a kind or a tool that the compilers of the build cannot use. */
struct pg_error *pg_recipe_choose(const struct pg_build *build, enum pg_post_link tool, enum pg_recipe_kind *kind);

/* Fills zeroed flags for each compiler that the build used. */
void pg_recipe_for_sampling(const struct pg_build *build, enum pg_recipe_kind kind, enum pg_post_link tool,
                            struct pg_build_flags *ret);

/* Fills zeroed flags for the compiler of the sampled code. clang and rustc can share a profile, so both get flags if
 * either was sampled. The flags that name the profile are allocated in the arena. */
void pg_recipe_for_use(const struct pg_build *build, enum pg_recipe_kind kind, enum pg_post_link tool,
                       enum pg_compiler sampled, const char *profile, struct pg_arena *arena,
                       struct pg_build_flags *ret);

/* Adds the flags that give Propeller's files to clang and lld. They are allocated in the arena. */
void pg_recipe_use_propeller(const char *clusters, const char *symbol_order, struct pg_arena *arena,
                             struct pg_build_flags *flags);

/* Whether the compiler takes profiles only as an unstable feature, for which it needs RUSTC_BOOTSTRAP=1. */
bool pg_recipe_needs_bootstrap(const pg_words *flags);
