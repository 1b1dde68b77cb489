#include "optimize/recipe.h"

#include "base/quote.h"
#include "test.h"

static const struct pg_build clang = {.sources[PG_COMPILER_CLANG] = 1}, gcc = {.sources[PG_COMPILER_GCC] = 1},
                             mixed = {.sources = {0, 1, 1, 1}};

static void assert_flags(struct pg_build_flags *flags, enum pg_compiler compiler, const char *want)
{
    PG_AUTO_FREE pg_buffer line = {0};
    pg_vec_push(&flags->added[compiler], NULL);
    pg_buffer_shell_words(&line, flags->added[compiler].items);
    flags->added[compiler].count--;
    assert_text(pg_buffer_str(&line), want);
}

static const struct pg_recipe by_lines = {.kind = PG_RECIPE_LINES};

static enum pg_recipe_kind best_kind(const struct pg_build *build, enum pg_post_link tool)
{
    PG_AUTO_FREE pg_recipes recipes = {0};
    assert_ok(pg_recipes_choose(build, tool, PG_RECIPE_BEST, &recipes));
    return recipes.items[0].kind;
}

TEST(probes_are_the_default_only_where_they_work)
{
    assert_int_equal(best_kind(&clang, PG_POST_LINK_BOLT), PG_RECIPE_PROBES);
    assert_int_equal(best_kind(&clang, PG_POST_LINK_PROPELLER), PG_RECIPE_LINES);
    assert_int_equal(best_kind(&gcc, PG_NO_POST_LINK), PG_RECIPE_LINES);
    assert_int_equal(best_kind(&mixed, PG_NO_POST_LINK), PG_RECIPE_LINES);
}

TEST(lines_follow_probes_and_only_werror_hides_warnings)
{
    PG_AUTO_FREE pg_recipes recipes = {0};
    assert_ok(pg_recipes_choose(&clang, PG_NO_POST_LINK, PG_RECIPE_BEST, &recipes));
    assert_int_equal(recipes.count, 2);
    assert_true(recipes.items[0].by_probes && !recipes.items[1].by_probes && !recipes.items[1].hides_warnings);

    struct pg_build strict = clang;
    strict.calls.items = &(struct pg_build_call){.compiler = PG_COMPILER_CLANG, .warnings_are_errors = true};
    strict.calls.count = 1;
    recipes.count = 0;
    assert_ok(pg_recipes_choose(&strict, PG_NO_POST_LINK, PG_RECIPE_PROBES, &recipes));
    assert_int_equal(recipes.count, 2);
    assert_true(!recipes.items[0].hides_warnings && recipes.items[1].by_probes && recipes.items[1].hides_warnings);
}

TEST(what_the_compilers_cannot_do_is_refused)
{
    PG_AUTO_FREE pg_recipes recipes = {0};
    assert_fails(pg_recipes_choose(&mixed, PG_NO_POST_LINK, PG_RECIPE_CONTEXTS, &recipes), "compiles with rustc");
    assert_fails(pg_recipes_choose(&clang, PG_POST_LINK_PROPELLER, PG_RECIPE_CONTEXTS, &recipes), "cannot split");
    assert_fails(pg_recipes_choose(&gcc, PG_POST_LINK_PROPELLER, PG_RECIPE_LINES, &recipes), "Propeller needs clang");
}

TEST(contexts_need_frame_pointers)
{
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    pg_recipe_for_sampling(&clang, &(struct pg_recipe){.kind = PG_RECIPE_CONTEXTS, .by_probes = true}, &flags);
    assert_flags(&flags, PG_COMPILER_CLANG,
                 "-gline-tables-only -fpseudo-probe-for-profiling -fno-unique-internal-linkage-names "
                 "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer");
    assert_int_equal(flags.added[PG_COMPILER_GCC].count, 0);
    assert_true(flags.keep_symbols);
}

TEST(the_sampled_build_of_gcc_keeps_its_blocks_and_its_tail_calls)
{
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    pg_recipe_for_sampling(&gcc, &by_lines, &flags);
    bool merges_tails = true;
    PG_EACH (flag, &flags.added[PG_COMPILER_GCC]) {
        merges_tails &= strcmp(*flag, "-fno-tree-tail-merge") != 0;

        /* A program may rely on tail calls to stay within its stack. */
        assert_string_not_equal(*flag, "-fno-optimize-sibling-calls");
    }
    assert_false(merges_tails);
}

TEST(a_profile_for_gcc_goes_to_no_other_compiler)
{
    PG_CLEANUP(pg_arena_deinit) struct pg_arena arena = {0};
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    pg_recipe_for_use(&mixed, &by_lines, (struct pg_producer){PG_COMPILER_GCC, 0, 0}, "/p", &arena, &flags);
    pg_recipe_for_post_link(PG_POST_LINK_BOLT, &flags);
    assert_flags(&flags, PG_COMPILER_GCC,
                 "-g -fauto-profile=/p -gno-record-gcc-switches -Wl,--emit-relocs -fno-reorder-blocks-and-partition");
    assert_int_equal(flags.added[PG_COMPILER_CLANG].count + flags.added[PG_COMPILER_RUSTC].count, 0);
}

TEST(each_rustc_gets_the_names_that_it_knows_even_if_clang_built_the_hot_code)
{
    static const struct {
        uint32_t major, minor;
        const char *flags;
    } releases[] = {{0, 0, "-Cdebuginfo=1 -Zdebug-info-for-profiling -Zprofile-sample-use=/p"},
                    {1, 97, "-Cdebuginfo=1 -Zdebug-info-for-profiling -Zprofile-sample-use=/p"},
                    {1, 98, "-Cdebuginfo=1 -Zdebuginfo-for-profiling -Zprofile-sample-use=/p"},
                    {1, 100, "-Cdebuginfo=1 -Zdebuginfo-for-profiling -Cprofile-sample-use=/p"},
                    {2, 0, "-Cdebuginfo=1 -Zdebuginfo-for-profiling -Cprofile-sample-use=/p"}};
    for (size_t i = 0; i < PG_LENGTH(releases); i++) {
        PG_CLEANUP(pg_arena_deinit) struct pg_arena arena = {0};
        PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
        struct pg_build build = mixed;
        build.rustc = (struct pg_producer){PG_COMPILER_RUSTC, releases[i].major, releases[i].minor};
        pg_recipe_for_use(&build, &by_lines, (struct pg_producer){PG_COMPILER_CLANG, 0, 0}, "/p", &arena, &flags);
        assert_flags(&flags, PG_COMPILER_RUSTC, releases[i].flags);
    }
}

static bool has_flag(const pg_words *flags, const char *wanted)
{
    PG_EACH (flag, flags)
        if (strcmp(*flag, wanted) == 0)
            return true;
    return false;
}

static const struct pg_producer clang_22 = {PG_COMPILER_CLANG, 22, 1};
static const pg_tunings remove_probes = PG_TUNING_BIT(PG_TUNING_REMOVE_PROBES), lto = PG_TUNING_BIT(PG_TUNING_THIN_LTO);

TEST(with_lto_only_the_link_removes_the_probes)
{
    for (int way = 0; way < 3; way++) {
        struct pg_build build = clang;
        build.calls.items = &(struct pg_build_call){.compiler = PG_COMPILER_CLANG, .has_lto = way == 1};
        build.calls.count = 1;
        struct pg_recipe recipe = {.by_probes = true, .tunings = remove_probes | (way == 2 ? lto : 0)};
        PG_AUTO_FREE pg_words flags = {0};
        pg_recipe_add_tunings(&recipe, pg_compiler_use_in(&build, PG_COMPILER_CLANG, clang_22), &flags);
        assert_int_equal(has_flag(&flags, "-sample-profile-remove-probe"), way == 0);
        assert_int_equal(has_flag(&flags, "-Wl,-plugin-opt=-sample-profile-remove-probe"), way != 0);
        assert_int_equal(has_flag(&flags, "-flto=thin"), way == 2);
    }
}

TEST(tunings_must_suit_the_release_the_profile_and_the_projects_own_lto)
{
    const struct pg_recipe by_probes = {.kind = PG_RECIPE_PROBES, .by_probes = true};
    pg_tunings both = remove_probes | lto;
    assert_int_equal(pg_recipe_possible_tunings(&clang, &by_probes, clang_22) & both, both);
    assert_int_equal(pg_recipe_possible_tunings(&clang, &by_lines, clang_22) & both, lto);
    assert_int_equal(
        pg_recipe_possible_tunings(&clang, &by_probes, (struct pg_producer){PG_COMPILER_CLANG, 14, 0}) & both, lto);

    struct pg_build_file source = {PG_HOOK_CLANG_SOURCE, "/a.c"};
    struct pg_build_call calls[] = {{.compiler = PG_COMPILER_CLANG, .has_lto = true, .files = &source, .file_count = 1},
                                    {.compiler = PG_COMPILER_CLANG, .files = &source, .file_count = 1}};
    struct pg_build build = clang;
    build.calls.items = calls;
    build.calls.count = 1;
    assert_int_equal(pg_recipe_possible_tunings(&build, &by_probes, clang_22) & both, remove_probes);
    build.calls.count = 2;
    assert_int_equal(pg_recipe_possible_tunings(&build, &by_probes, clang_22) & both, 0);

    pg_tunings no_plt = PG_TUNING_BIT(PG_TUNING_NO_PLT);
    assert_int_equal(pg_recipe_possible_tunings(&build, &by_probes, clang_22) & no_plt, no_plt);
    calls[1].is_for_shared_library = true;
    assert_int_equal(pg_recipe_possible_tunings(&build, &by_probes, clang_22) & no_plt, 0);
}

TEST_MAIN(cmocka_unit_test(with_lto_only_the_link_removes_the_probes),
          cmocka_unit_test(tunings_must_suit_the_release_the_profile_and_the_projects_own_lto),
          cmocka_unit_test(probes_are_the_default_only_where_they_work),
          cmocka_unit_test(lines_follow_probes_and_only_werror_hides_warnings),
          cmocka_unit_test(what_the_compilers_cannot_do_is_refused), cmocka_unit_test(contexts_need_frame_pointers),
          cmocka_unit_test(the_sampled_build_of_gcc_keeps_its_blocks_and_its_tail_calls),
          cmocka_unit_test(a_profile_for_gcc_goes_to_no_other_compiler),
          cmocka_unit_test(each_rustc_gets_the_names_that_it_knows_even_if_clang_built_the_hot_code))
