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

static enum pg_recipe_kind best_kind(const struct pg_build *build, enum pg_post_link tool)
{
    enum pg_recipe_kind kind = PG_RECIPE_BEST;
    assert_ok(pg_recipe_choose(build, tool, &kind));
    return kind;
}

TEST(probes_are_the_default_only_where_they_work)
{
    assert_int_equal(best_kind(&clang, PG_POST_LINK_BOLT), PG_RECIPE_PROBES);
    assert_int_equal(best_kind(&clang, PG_POST_LINK_PROPELLER), PG_RECIPE_LINES);
    assert_int_equal(best_kind(&gcc, PG_NO_POST_LINK), PG_RECIPE_LINES);
    assert_int_equal(best_kind(&mixed, PG_NO_POST_LINK), PG_RECIPE_LINES);
}

TEST(what_the_compilers_cannot_do_is_refused)
{
    enum pg_recipe_kind contexts = PG_RECIPE_CONTEXTS, lines = PG_RECIPE_LINES;
    assert_fails(pg_recipe_choose(&mixed, PG_NO_POST_LINK, &contexts), "compiles with rustc");
    assert_fails(pg_recipe_choose(&clang, PG_POST_LINK_PROPELLER, &contexts), "cannot split");
    assert_fails(pg_recipe_choose(&gcc, PG_POST_LINK_PROPELLER, &lines), "Propeller needs clang");
}

TEST(contexts_need_frame_pointers)
{
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    pg_recipe_for_sampling(&clang, PG_RECIPE_CONTEXTS, PG_NO_POST_LINK, &flags);
    assert_flags(&flags, PG_COMPILER_CLANG,
                 "-gline-tables-only -fpseudo-probe-for-profiling -funique-internal-linkage-names "
                 "-fno-omit-frame-pointer -mno-omit-leaf-frame-pointer");
    assert_int_equal(flags.added[PG_COMPILER_GCC].count, 0);
    assert_true(flags.keep_symbols);
}

TEST(a_profile_for_gcc_goes_to_no_other_compiler)
{
    PG_CLEANUP(pg_arena_deinit) struct pg_arena arena = {0};
    PG_CLEANUP(pg_build_flags_deinit) struct pg_build_flags flags = {0};
    pg_recipe_for_use(&mixed, PG_RECIPE_LINES, PG_POST_LINK_BOLT, PG_COMPILER_GCC, "/p", &arena, &flags);
    assert_flags(&flags, PG_COMPILER_GCC, "-g -fauto-profile=/p -Wl,--emit-relocs -fno-reorder-blocks-and-partition");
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
        pg_recipe_for_use(&build, PG_RECIPE_LINES, PG_NO_POST_LINK, PG_COMPILER_CLANG, "/p", &arena, &flags);
        assert_flags(&flags, PG_COMPILER_RUSTC, releases[i].flags);
    }
}

TEST_MAIN(cmocka_unit_test(probes_are_the_default_only_where_they_work),
          cmocka_unit_test(what_the_compilers_cannot_do_is_refused), cmocka_unit_test(contexts_need_frame_pointers),
          cmocka_unit_test(a_profile_for_gcc_goes_to_no_other_compiler),
          cmocka_unit_test(each_rustc_gets_the_names_that_it_knows_even_if_clang_built_the_hot_code))
