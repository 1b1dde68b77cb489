/* Chooses the kind of profile, and the flags of each build from the table in convert/compiler_flags.h. */
#pragma once

#include "optimize/build.h"

enum pg_recipe_kind {
    PG_RECIPE_BEST,     /* the default for the build's compilers */
    PG_RECIPE_LINES,    /* a flat profile by source lines */
    PG_RECIPE_PROBES,   /* a flat profile by pseudo-probes; clang only */
    PG_RECIPE_CONTEXTS, /* a context-sensitive profile, by pseudo-probes where calls have them; clang only */
    PG_RECIPE_KIND_COUNT,
};

extern const char *const pg_recipe_names[PG_RECIPE_KIND_COUNT];

/* The tool that lays out the code of the optimised build. */
enum pg_post_link { PG_NO_POST_LINK, PG_POST_LINK_BOLT, PG_POST_LINK_PROPELLER, PG_POST_LINK_COUNT };

extern const char *const pg_post_link_names[PG_POST_LINK_COUNT];

/* One way to build for sampling and with the profile. */
struct pg_recipe {
    enum pg_recipe_kind kind; /* never PG_RECIPE_BEST */
    bool by_probes;
    bool has_unique_names; /* see static_names.h */
    bool hides_warnings;   /* a profile changes the inlining, and so the warnings, which -Werror turns into errors */
};

typedef PG_VEC(struct pg_recipe) pg_recipes;

/* Lists the recipes for the project's own build, the best first. Where one does not build, the next may. All have the
 * wanted kind, unless that is PG_RECIPE_BEST. Refuses a kind or a tool that the compilers of the build cannot use. */
struct pg_error *pg_recipes_choose(const struct pg_build *build, enum pg_post_link tool, enum pg_recipe_kind wanted,
                                   pg_recipes *ret);

/* Words for a message, such as "a profile by lines". */
const char *pg_recipe_describe(const struct pg_recipe *recipe);

/* Fills zeroed flags for each compiler that the build used. Added after the project's own flags, they never lower its
 * level of debug information. */
void pg_recipe_for_sampling(const struct pg_build *build, const struct pg_recipe *recipe, struct pg_build_flags *ret);

/* The same for the build with the profile, and only for the compiler of the sampled code. clang and rustc can share a
 * profile, so both get flags if either was sampled. The flags that name the profile are allocated in the arena. */
void pg_recipe_for_use(const struct pg_build *build, const struct pg_recipe *recipe, enum pg_compiler sampled,
                       const char *profile, struct pg_arena *arena, struct pg_build_flags *ret);

/* For a build by probes that is stripped later, or that is made without profgen. */
#define PG_ADVICE_TO_STRIP_PROBES                                                                                      \
    "When you strip these binaries, give strip the options -R .pseudo_probe -R .pseudo_probe_desc"

/* valgrind 3.19 cannot run a program with clang's DWARF 5. Where the debug information is there only for the profile,
 * this makes it version 4. */
void pg_recipe_for_cachegrind(const struct pg_build *build, struct pg_build_flags *flags);

/* Turns the flags of the build with the profile into those of the build that the tool lays out. */
void pg_recipe_for_post_link(enum pg_post_link tool, struct pg_build_flags *flags);

/* Adds the flags that give Propeller's files to clang and lld, and lets the project strip again. The flags are
 * allocated in the arena. */
void pg_recipe_use_propeller(const char *clusters, const char *symbol_order, struct pg_arena *arena,
                             struct pg_build_flags *flags);

/* Whether the compiler takes profiles only as an unstable feature, for which it needs RUSTC_BOOTSTRAP=1. */
bool pg_recipe_needs_bootstrap(const pg_words *flags);
