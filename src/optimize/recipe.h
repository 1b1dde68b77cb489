/* Chooses the kind of profile, and the flags of each build from the table in convert/compiler_flags.h. */
#pragma once

#include "convert/compiler_flags.h"
#include "optimize/build.h"

enum pg_recipe_kind {
    PG_RECIPE_BEST,     /* the default for the build's compilers */
    PG_RECIPE_LINES,    /* a flat profile by source lines */
    PG_RECIPE_PROBES,   /* a flat profile by pseudo-probes; clang only */
    PG_RECIPE_CONTEXTS, /* a context-sensitive profile, by pseudo-probes where calls have them; clang only */
    PG_RECIPE_KIND_COUNT,
};

extern const char *const pg_recipe_names[PG_RECIPE_KIND_COUNT];

extern const char *const pg_effort_names[PG_EFFORT_COUNT];

/* The tool that lays out the code of the optimised build. */
enum pg_post_link { PG_NO_POST_LINK, PG_POST_LINK_BOLT, PG_POST_LINK_PROPELLER, PG_POST_LINK_COUNT };

extern const char *const pg_post_link_names[PG_POST_LINK_COUNT];

/* One way to build for sampling and with the profile. */
struct pg_recipe {
    enum pg_recipe_kind kind; /* never PG_RECIPE_BEST */
    bool by_probes;
    bool has_unique_names; /* see static_names.h */
    bool hides_warnings;   /* a profile changes the inlining, and so the warnings, which -Werror turns into errors */
    pg_tunings tunings;    /* only of the build with the profile */
};

typedef PG_VEC(struct pg_recipe) pg_recipes;

/* Lists the recipes for the project's own build, the best first. Where one does not build, the next may. All have the
 * wanted kind, unless that is PG_RECIPE_BEST. Refuses a kind or a tool that the compilers of the build cannot use. */
struct pg_error *pg_recipes_choose(const struct pg_build *build, enum pg_post_link tool, enum pg_recipe_kind wanted,
                                   pg_recipes *ret);

/* Words for a message, such as "a profile by lines". */
const char *pg_recipe_describe(const struct pg_recipe *recipe);

/* The kind and the tunings, such as "probes + tail-dup". The caller frees it. */
char *pg_recipe_name(const struct pg_recipe *recipe);

/* The tunings that the compiler of the sampled code has, and that suit the build and the recipe's kind. */
pg_tunings pg_recipe_possible_tunings(const struct pg_build *build, const struct pg_recipe *recipe,
                                      struct pg_producer sampled);

/* What the flags for one call of a compiler depend on, besides the recipe. */
struct pg_compiler_use {
    struct pg_producer release;
    bool is_sampled_compiler;          /* it is not rustc with a profile of clang's code, or the reverse */
    bool has_full_debug_info, has_lto; /* by the project's own flags */
};

struct pg_compiler_use pg_compiler_use_in(const struct pg_build *build, enum pg_compiler compiler,
                                          struct pg_producer sampled);

/* Appends one compiler's flags for the recipe's tunings, as far as its release has them. */
void pg_recipe_add_tunings(const struct pg_recipe *recipe, struct pg_compiler_use use, pg_words *flags);

/* Fills zeroed flags for each compiler that the build used. Added after the project's own flags, they never lower its
 * level of debug information. */
void pg_recipe_for_sampling(const struct pg_build *build, const struct pg_recipe *recipe, struct pg_build_flags *ret);

/* The same for the build with the profile, and only for the compiler of the sampled code. clang and rustc can share a
 * profile, so both get flags if either was sampled. The flags that name the profile are allocated in the arena. */
void pg_recipe_for_use(const struct pg_build *build, const struct pg_recipe *recipe, struct pg_producer sampled,
                       const char *profile, struct pg_arena *arena, struct pg_build_flags *ret);

/* Appends the flags of pg_recipe_for_use for one compiler. */
void pg_recipe_for_compiler(const struct pg_recipe *recipe, struct pg_compiler_use use, const char *profile,
                            struct pg_arena *arena, pg_words *flags);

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
