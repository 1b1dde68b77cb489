#include "optimize/recipe.h"

#include "convert/compiler_flags.h"

const char *const pg_recipe_names[] = {"best", "lines", "probes", "contexts"};
const char *const pg_post_link_names[] = {"none", "bolt", "propeller"};

struct pg_error *pg_recipe_choose(const struct pg_build *build, enum pg_post_link tool, enum pg_recipe_kind *kind)
{
    /* One binary cannot have a profile by probes for its C and one by lines for its Rust. */
    bool is_clang = build->sources[PG_COMPILER_CLANG] && !build->sources[PG_COMPILER_RUSTC];
    const char *other = build->sources[PG_COMPILER_RUSTC] ? "rustc" : "gcc";
    bool for_propeller = tool == PG_POST_LINK_PROPELLER;
    if (*kind == PG_RECIPE_BEST)
        *kind = is_clang && !for_propeller ? PG_RECIPE_PROBES : PG_RECIPE_LINES;
    if (*kind != PG_RECIPE_LINES && !is_clang)
        return pg_error_new(PG_ERROR_USAGE,
                            "a profile of the kind \"%s\" needs clang, but the build compiles with %s\n"
                            "ask for the kind \"lines\", or for none",
                            pg_recipe_names[*kind], other);
    if (*kind != PG_RECIPE_LINES && for_propeller)
        return pg_error_new(PG_ERROR_USAGE, "clang cannot split a function that has pseudo-probes, as Propeller needs\n"
                                            "ask for the kind \"lines\", or for none");
    if (for_propeller && !is_clang)
        return pg_error_new(
            PG_ERROR_USAGE,
            "Propeller needs clang, but the build compiles with %s\nask for BOLT, which takes any compiler", other);
    return NULL;
}

static void add_flags(pg_words *flags, const char *const *list, bool are_wanted)
{
    for (; are_wanted && *list; list++)
        pg_vec_push(flags, *list);
}

/* Adds the flags that both builds need, and returns the compiler's row of the table. */
static const struct pg_compiler_flags *add_shared_flags(const struct pg_build *build, enum pg_compiler compiler,
                                                        enum pg_recipe_kind kind, pg_words *flags)
{
    const struct pg_compiler_flags *row =
        pg_compiler_flags(compiler == build->rustc.compiler ? build->rustc : (struct pg_producer){compiler, 0, 0});
    pg_vec_push(flags, row->debug_info);
    add_flags(flags, row->lines, kind == PG_RECIPE_LINES);
    add_flags(flags, row->probes, kind != PG_RECIPE_LINES);
    add_flags(flags, row->unique_names, kind != PG_RECIPE_LINES);
    return row;
}

void pg_recipe_for_sampling(const struct pg_build *build, enum pg_recipe_kind kind, enum pg_post_link tool,
                            struct pg_build_flags *ret)
{
    ret->keep_symbols = true;
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        if (!build->sources[compiler])
            continue;
        pg_words *flags = &ret->added[compiler];
        const struct pg_compiler_flags *row = add_shared_flags(build, compiler, kind, flags);
        add_flags(flags, row->frame_pointers, kind == PG_RECIPE_CONTEXTS);
        add_flags(flags, row->keep_symbols, true);

        /* The profile must have the names that Propeller's build will use. */
        add_flags(flags, row->unique_names, tool == PG_POST_LINK_PROPELLER);
    }
}

static void add_option(pg_words *flags, const char *option, const char *value, struct pg_arena *arena)
{
    PG_AUTO_FREE char *flag = pg_format("%s=%s", option, value);
    const char *copy = pg_arena_copy(arena, flag, strlen(flag));
    pg_vec_push(flags, copy);
}

void pg_recipe_for_use(const struct pg_build *build, enum pg_recipe_kind kind, enum pg_post_link tool,
                       enum pg_compiler sampled, const char *profile, struct pg_arena *arena,
                       struct pg_build_flags *ret)
{
    ret->keep_symbols = tool != PG_NO_POST_LINK;
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        if (!build->sources[compiler] || (compiler == PG_COMPILER_GCC) != (sampled == PG_COMPILER_GCC))
            continue;
        pg_words *flags = &ret->added[compiler];
        const struct pg_compiler_flags *row = add_shared_flags(build, compiler, kind, flags);
        add_option(flags, row->use_profile, profile, arena);
        add_flags(flags, row->no_profile_warnings, true);
        add_flags(flags, row->no_linker_flag_warnings, tool != PG_NO_POST_LINK);
        add_flags(flags, row->for_bolt, tool == PG_POST_LINK_BOLT);
        add_flags(flags, row->for_propeller, tool == PG_POST_LINK_PROPELLER);
    }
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
        if (pg_flag_is_unstable(*flag))
            return true;
    return false;
}
