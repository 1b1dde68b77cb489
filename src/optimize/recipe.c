#include "optimize/recipe.h"

#include <elf.h>
#include <fcntl.h>

#include "arch/list.h"
#include "os/cleanup.h"
#include "os/path.h"
#include "rare/rare.h"

const char *const pg_recipe_names[] = {"best", "lines", "probes", "contexts"};
const char *const pg_effort_names[] = {"quick", "normal", "max"};
const char *const pg_post_link_names[] = {"none", "bolt", "propeller"};

/* Whether the build makes code for an architecture on which calls have no pseudo-probes. */
static bool lacks_call_probes(const struct pg_build *build)
{
    PG_EACH (file, &build->files) {
        if (file->kind != PG_HOOK_OUTPUT || !pg_path_elf_type(file->path))
            continue;
        Elf32_Ehdr header; /* its first members are the same in a 64-bit file */
        PG_AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC);
        bool is_read = fd >= 0 && read(fd, &header, sizeof header) == sizeof header;
        const struct pg_arch *arch = is_read ? pg_arch_of_elf_machine(header.e_machine) : NULL;
        if (arch && arch->lacks_call_probes)
            return true;
    }
    return false;
}

static struct pg_error *refuse_unusable(const struct pg_build *build, bool is_clang, enum pg_post_link tool,
                                        enum pg_recipe_kind kind)
{
    const char *other = build->sources[PG_COMPILER_RUSTC] ? "rustc" : "gcc";
    bool needs_clang = kind == PG_RECIPE_PROBES || kind == PG_RECIPE_CONTEXTS;
    if (needs_clang && !is_clang)
        return pg_error_new(PG_ERROR_USAGE,
                            "a profile of the kind \"%s\" needs clang, but the build compiles with %s\n"
                            "ask for the kind \"lines\", or for none",
                            pg_recipe_names[kind], other);
    if (tool == PG_POST_LINK_PROPELLER && needs_clang)
        return pg_error_new(PG_ERROR_USAGE, "clang cannot split a function that has pseudo-probes, as Propeller needs\n"
                                            "ask for the kind \"lines\", or for none");
    if (tool == PG_POST_LINK_PROPELLER && !is_clang)
        return pg_error_new(
            PG_ERROR_USAGE,
            "Propeller needs clang, but the build compiles with %s\nask for BOLT, which takes any compiler", other);
    return NULL;
}

struct pg_error *pg_recipes_choose(const struct pg_build *build, enum pg_post_link tool, enum pg_recipe_kind wanted,
                                   pg_recipes *ret)
{
    /* One binary cannot have a profile by probes for its C and one by lines for its Rust. */
    bool is_clang = build->sources[PG_COMPILER_CLANG] && !build->sources[PG_COMPILER_RUSTC];
    PG_TRY(refuse_unusable(build, is_clang, tool, wanted));
    bool probes_work = is_clang && tool != PG_POST_LINK_PROPELLER && !lacks_call_probes(build);
    if (wanted == PG_RECIPE_PROBES || (probes_work && wanted != PG_RECIPE_LINES))
        pg_vec_push(ret, (struct pg_recipe){.kind = wanted ?: PG_RECIPE_PROBES, .by_probes = true});
    if (wanted != PG_RECIPE_PROBES)
        pg_vec_push(ret, (struct pg_recipe){.kind = wanted ?: PG_RECIPE_LINES});

    /* Hiding warnings comes last, because it can change the answers of a project's own tests of the compiler. */
    struct pg_recipe quiet = pg_vec_last(ret);
    PG_EACH (call, &build->calls)
        quiet.hides_warnings |= call->warnings_are_errors;
    if (quiet.hides_warnings)
        pg_vec_push(ret, quiet);
    return NULL;
}

const char *pg_recipe_describe(const struct pg_recipe *recipe)
{
    if (recipe->has_unique_names)
        return "unique names of static functions";
    if (recipe->hides_warnings)
        return recipe->by_probes ? "a profile by probes, without warnings" : "a profile by lines, without warnings";
    return recipe->by_probes ? "a profile by probes" : "a profile by lines";
}

char *pg_recipe_name(const struct pg_recipe *recipe)
{
    PG_AUTO_FREE pg_buffer name = {0};
    pg_buffer_text(&name, pg_recipe_names[recipe->kind]);
    for (enum pg_tuning tuning = 0; tuning < PG_TUNING_COUNT; tuning++)
        if (recipe->tunings & PG_TUNING_BIT(tuning))
            pg_buffer_printf(&name, " + %s", pg_tuning_names[tuning]);
    return pg_format("%.*s", PG_STR_ARGS(pg_buffer_str(&name)));
}

/* By the project's own flags. */
struct lto_use {
    bool some_calls, all_sources;
};

static struct lto_use use_of_lto(const struct pg_build *build, enum pg_compiler compiler)
{
    struct lto_use use = {.all_sources = true};
    PG_EACH (call, &build->calls) {
        use.some_calls |= call->compiler == compiler && call->has_lto;
        for (size_t i = 0; call->compiler == compiler && !call->has_lto && i < call->file_count; i++)
            use.all_sources &= call->files[i].kind == PG_HOOK_OUTPUT || call->files[i].kind == PG_HOOK_OBJECT ||
                               call->files[i].kind == PG_HOOK_OTHER_INPUT;
    }
    return use;
}

/* The release of clang or gcc is known only from the debug information of the sampled code. */
struct pg_compiler_use pg_compiler_use_in(const struct pg_build *build, enum pg_compiler compiler,
                                          struct pg_producer sampled)
{
    struct pg_compiler_use use = {.release = {compiler, 0, 0},
                                  .is_sampled_compiler = compiler == sampled.compiler,
                                  .has_lto = use_of_lto(build, compiler).some_calls};
    if (compiler == build->rustc.compiler)
        use.release = build->rustc;
    else if (use.is_sampled_compiler)
        use.release = sampled;
    PG_EACH (call, &build->calls)
        use.has_full_debug_info |= call->compiler == compiler && call->has_full_debug_info;
    return use;
}

pg_tunings pg_recipe_possible_tunings(const struct pg_build *build, const struct pg_recipe *recipe,
                                      struct pg_producer sampled)
{
    const struct pg_compiler_flags *row =
        pg_compiler_flags(pg_compiler_use_in(build, sampled.compiler, sampled).release);
    pg_tunings possible = 0;
    for (enum pg_tuning tuning = 0; row && tuning < PG_TUNING_COUNT; tuning++)
        possible |= *row->tunings[tuning].flags ? PG_TUNING_BIT(tuning) : 0;
    struct lto_use lto = use_of_lto(build, sampled.compiler);
    if (lto.some_calls)
        possible &= ~PG_TUNING_BIT(PG_TUNING_THIN_LTO);

    /* Code with LTO and code without it need different flags to remove their probes. */
    if (!recipe->by_probes || (lto.some_calls && !lto.all_sources))
        possible &= ~PG_TUNING_BIT(PG_TUNING_REMOVE_PROBES);

    /* A shared library may refer to functions that are not there when it is loaded. That works only through the PLT. */
    PG_EACH (call, &build->calls)
        if (call->is_for_shared_library)
            possible &= ~PG_TUNING_BIT(PG_TUNING_NO_PLT);
    return possible;
}

static void add_flags(pg_words *flags, const char *const *list, bool are_wanted)
{
    for (; are_wanted && *list; list++)
        pg_vec_push(flags, *list);
}

static void add_once(pg_words *flags, const char *const *list)
{
    PG_EACH (flag, flags)
        if (*list && strcmp(*flag, *list) == 0)
            return;
    add_flags(flags, list, true);
}

/* With LTO, the link reads the profile again and needs the probes for that. So only the link removes them. */
void pg_recipe_add_tunings(const struct pg_recipe *recipe, struct pg_compiler_use use, pg_words *flags)
{
    const struct pg_compiler_flags *row = pg_compiler_flags(use.release);
    pg_tunings tunings = recipe->tunings;
    if (!use.is_sampled_compiler) /* one compiler's link cannot read the bitcode of another */
        tunings &= ~PG_TUNING_BIT(PG_TUNING_THIN_LTO);
    bool has_lto = use.has_lto || tunings & PG_TUNING_BIT(PG_TUNING_THIN_LTO);
    size_t count = flags->count;
    for (enum pg_tuning tuning = 0; tuning < PG_TUNING_COUNT; tuning++) {
        if (!(tunings & PG_TUNING_BIT(tuning)))
            continue;
        add_flags(flags, row->tunings[tuning].flags, !has_lto || tuning != PG_TUNING_REMOVE_PROBES);
        add_flags(flags, row->tunings[tuning].lto_link, has_lto);
    }
    if (flags->count != count)
        add_once(flags, row->no_linker_flag_warnings);
}

/* Adds the flags that both builds need, and returns the compiler's row of the table. */
static const struct pg_compiler_flags *add_shared_flags(const struct pg_recipe *recipe, struct pg_compiler_use use,
                                                        pg_words *flags)
{
    const struct pg_compiler_flags *row = pg_compiler_flags(use.release);
    pg_vec_push(flags, use.has_full_debug_info ? row->full_debug_info : row->debug_info);
    add_flags(flags, row->lines, !recipe->by_probes);
    add_flags(flags, row->probes, recipe->by_probes);
    add_flags(flags, row->plain_names, recipe->by_probes && !recipe->has_unique_names);
    add_flags(flags, row->unique_names, recipe->has_unique_names);
    add_flags(flags, row->no_warnings, recipe->hides_warnings);
    return row;
}

void pg_recipe_for_sampling(const struct pg_build *build, const struct pg_recipe *recipe, struct pg_build_flags *ret)
{
    ret->keep_symbols = ret->links_agent = true;
    ret->is_countable = pg_rare_is_available();
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        if (!build->sources[compiler])
            continue;
        pg_words *flags = &ret->added[compiler];
        const struct pg_compiler_flags *row =
            add_shared_flags(recipe, pg_compiler_use_in(build, compiler, (struct pg_producer){0}), flags);
        add_flags(flags, row->frame_pointers, recipe->kind == PG_RECIPE_CONTEXTS);
        add_flags(flags, row->keep_symbols, true);
        add_flags(flags, row->keep_blocks, true);
    }
}

static void add_option(pg_words *flags, const char *option, const char *value, struct pg_arena *arena)
{
    PG_AUTO_FREE char *flag = pg_format("%s=%s", option, value);
    const char *copy = pg_arena_copy(arena, flag, strlen(flag));
    pg_vec_push(flags, copy);
}

void pg_recipe_for_compiler(const struct pg_recipe *recipe, struct pg_compiler_use use, const char *profile,
                            struct pg_arena *arena, pg_words *flags)
{
    const struct pg_compiler_flags *row = add_shared_flags(recipe, use, flags);
    add_flags(flags, row->lines_with_probes, recipe->by_probes);
    add_option(flags, row->use_profile, profile, arena);
    add_flags(flags, row->hides_profile_path, true);
    add_flags(flags, row->no_profile_warnings, true);
    pg_recipe_add_tunings(recipe, use, flags);
}

void pg_recipe_for_use(const struct pg_build *build, const struct pg_recipe *recipe, struct pg_producer sampled,
                       const char *profile, struct pg_arena *arena, struct pg_build_flags *ret)
{
    ret->saves_unstripped = true;
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        if (!build->sources[compiler] || (compiler == PG_COMPILER_GCC) != (sampled.compiler == PG_COMPILER_GCC))
            continue;
        pg_recipe_for_compiler(recipe, pg_compiler_use_in(build, compiler, sampled), profile, arena,
                               &ret->added[compiler]);
    }
    ret->removes_probes = recipe->by_probes && ret->added[PG_COMPILER_CLANG].count;
}

void pg_recipe_for_cachegrind(const struct pg_build *build, struct pg_build_flags *flags)
{
    PG_EACH (call, &build->calls)
        if (call->compiler == PG_COMPILER_CLANG && call->has_full_debug_info)
            return;
    if (flags->added[PG_COMPILER_CLANG].count)
        PG_ADD_WORDS(&flags->added[PG_COMPILER_CLANG], "-fdebug-default-version=4");
}

void pg_recipe_for_post_link(enum pg_post_link tool, struct pg_build_flags *flags)
{
    flags->keep_symbols = true;
    for (enum pg_compiler compiler = PG_COMPILER_CLANG; compiler <= PG_COMPILER_RUSTC; compiler++) {
        pg_words *added = &flags->added[compiler];
        if (!added->count)
            continue;
        const struct pg_compiler_flags *row = pg_compiler_flags((struct pg_producer){compiler, 0, 0});
        add_once(added, row->no_linker_flag_warnings);
        add_flags(added, tool == PG_POST_LINK_BOLT ? row->for_bolt : row->for_propeller, true);
    }
}

void pg_recipe_use_propeller(const char *clusters, const char *symbol_order, struct pg_arena *arena,
                             struct pg_build_flags *flags)
{
    /* The map of blocks has served its purpose, and strip would leave it in the binaries. */
    pg_words *clang = &flags->added[PG_COMPILER_CLANG];
    size_t kept = 0;
    PG_EACH (flag, clang)
        if (strcmp(*flag, "-fbasic-block-address-map") != 0 && strcmp(*flag, "-Wl,--lto-basic-block-address-map") != 0)
            clang->items[kept++] = *flag;
    clang->count = kept;

    /* -Wl would cut a path at its commas. */
    add_option(clang, "-fbasic-block-sections=list", clusters, arena);
    PG_ADD_WORDS(clang, "-Xlinker");
    add_option(clang, "--lto-basic-block-sections", clusters, arena);
    PG_ADD_WORDS(clang, "-Xlinker");
    add_option(clang, "--symbol-ordering-file", symbol_order, arena);
    PG_ADD_WORDS(clang, "-Wl,--no-warn-symbol-ordering");
    flags->keep_symbols = false;
}

bool pg_recipe_needs_bootstrap(const pg_words *flags)
{
    PG_EACH (flag, flags)
        if (pg_flag_is_unstable(*flag))
            return true;
    return false;
}
