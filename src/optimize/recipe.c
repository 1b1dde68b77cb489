#include "optimize/recipe.h"

const char *const pg_recipe_names[] = {"best", "lines", "probes", "contexts"};
const char *const pg_post_link_names[] = {"none", "bolt", "propeller"};

struct pg_error *pg_recipe_choose(const struct pg_build *build, enum pg_recipe_kind *kind)
{
    /* One binary cannot have a profile by probes for its C and one by lines for its Rust. */
    bool can_use_probes = build->sources[PG_COMPILER_CLANG] && !build->sources[PG_COMPILER_RUSTC];
    if (*kind == PG_RECIPE_BEST)
        *kind = can_use_probes ? PG_RECIPE_PROBES : PG_RECIPE_LINES;
    if (*kind != PG_RECIPE_LINES && !can_use_probes)
        return pg_error_new(PG_ERROR_USAGE,
                            "a profile of the kind \"%s\" needs clang, but the build compiles with %s\n"
                            "ask for the kind \"lines\", or for none",
                            pg_recipe_names[*kind], build->sources[PG_COMPILER_RUSTC] ? "rustc" : "gcc");
    return NULL;
}

/* Both builds need these, so that the compiler finds its own functions and places in the profile. */
static void add_shared_flags(enum pg_compiler compiler, enum pg_recipe_kind kind, pg_words *flags)
{
    if (compiler == PG_COMPILER_GCC)
        PG_ADD_WORDS(flags, "-g");
    else if (compiler == PG_COMPILER_RUSTC)
        PG_ADD_WORDS(flags, "-Cdebuginfo=1", "-Zdebug-info-for-profiling");
    else if (kind == PG_RECIPE_LINES)
        PG_ADD_WORDS(flags, "-gline-tables-only", "-fdebug-info-for-profiling");
    else
        PG_ADD_WORDS(flags, "-gline-tables-only", "-fpseudo-probe-for-profiling", "-funique-internal-linkage-names");
}

void pg_recipe_for_sampling(const struct pg_build *build, enum pg_recipe_kind kind, struct pg_build_flags *ret)
{
    ret->keep_symbols = true;
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++)
        if (build->sources[compiler])
            add_shared_flags(compiler, kind, &ret->added[compiler]);
    if (kind == PG_RECIPE_CONTEXTS)
        PG_ADD_WORDS(&ret->added[PG_COMPILER_CLANG], "-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer");
    if (build->sources[PG_COMPILER_RUSTC])
        PG_ADD_WORDS(&ret->added[PG_COMPILER_RUSTC], "-Cstrip=none");
}

static const char *profile_option(enum pg_compiler compiler, struct pg_producer producer)
{
    if (compiler == PG_COMPILER_RUSTC)
        return producer.compiler == compiler && pg_producer_has_stable_profiles(producer) ? "-Cprofile-sample-use"
                                                                                          : "-Zprofile-sample-use";
    return compiler == PG_COMPILER_GCC ? "-fauto-profile" : "-fprofile-sample-use";
}

static void add_option(pg_words *flags, const char *option, const char *value, struct pg_arena *arena)
{
    PG_AUTO_FREE char *flag = pg_format("%s=%s", option, value);
    const char *lasting = pg_arena_copy(arena, flag, strlen(flag));
    pg_vec_push(flags, lasting);
}

void pg_recipe_for_use(const struct pg_build *build, enum pg_recipe_kind kind, struct pg_producer producer,
                       const char *profile, struct pg_arena *arena, struct pg_build_flags *ret)
{
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        if (!build->sources[compiler] || (compiler == PG_COMPILER_GCC) != (producer.compiler == PG_COMPILER_GCC))
            continue;
        pg_words *flags = &ret->added[compiler];
        add_shared_flags(compiler, kind, flags);
        add_option(flags, profile_option(compiler, producer), profile, arena);

        /* clang warns of each function that has no lines to match, which would stop a build with -Werror. */
        if (compiler == PG_COMPILER_CLANG)
            PG_ADD_WORDS(flags, "-Wno-backend-plugin");
    }
}

void pg_recipe_prepare_layout(enum pg_post_link tool, struct pg_build_flags *flags)
{
    pg_words *clang = &flags->added[PG_COMPILER_CLANG];
    flags->keep_symbols = tool != PG_NO_POST_LINK;

    /* Every flag goes to the calls that only compile too, where clang would warn of those for the linker. */
    if (tool && clang->count)
        PG_ADD_WORDS(clang, "-Wno-unused-command-line-argument");
    if (tool == PG_POST_LINK_PROPELLER)
        PG_ADD_WORDS(clang, "-funique-internal-linkage-names", "-fbasic-block-address-map", "-ffunction-sections",
                     "-fuse-ld=lld", "-Wl,--lto-basic-block-address-map");
    if (tool != PG_POST_LINK_BOLT)
        return;
    if (clang->count)
        PG_ADD_WORDS(clang, "-Wl,--emit-relocs");
    if (flags->added[PG_COMPILER_GCC].count) /* BOLT splits functions itself */
        PG_ADD_WORDS(&flags->added[PG_COMPILER_GCC], "-Wl,--emit-relocs", "-fno-reorder-blocks-and-partition");
    if (flags->added[PG_COMPILER_RUSTC].count)
        PG_ADD_WORDS(&flags->added[PG_COMPILER_RUSTC], "-Clink-arg=-Wl,--emit-relocs", "-Cstrip=none");
}

void pg_recipe_use_propeller(const char *clusters, const char *symbol_order, struct pg_arena *arena,
                             struct pg_build_flags *flags)
{
    /* -Wl would cut a path at its commas. */
    pg_words *clang = &flags->added[PG_COMPILER_CLANG];
    add_option(clang, "-fbasic-block-sections=list", clusters, arena);
    PG_ADD_WORDS(clang, "-Xlinker");
    add_option(clang, "--lto-basic-block-sections", clusters, arena);
    PG_ADD_WORDS(clang, "-Xlinker");
    add_option(clang, "--symbol-ordering-file", symbol_order, arena);
    PG_ADD_WORDS(clang, "-Wl,--no-warn-symbol-ordering");
}

bool pg_recipe_needs_bootstrap(const pg_words *flags)
{
    PG_EACH (flag, flags)
        if (pg_str_starts(pg_str_of(*flag), "-Z"))
            return true;
    return false;
}
