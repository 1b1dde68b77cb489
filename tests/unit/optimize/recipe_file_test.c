#include "optimize/recipe_file.h"

#include "test.h"

#define HEAD "profgen-recipe 1\ncompiler: clang 22.1\nprofile: probes flat\n"

TEST(version_1_keeps_its_meaning)
{
    PG_CLEANUP(pg_recipe_file_deinit) struct pg_recipe_file file = {0};
    assert_ok(pg_recipe_file_parse(pg_str_of("profgen-recipe 1\r\n# a comment\r\n\r\n"
                                             "tunings: thin-lto  remove-probes tail-dup\r\n"
                                             "compiler: rustc 1.98\r\nprofile: lines contexts\r\n"
                                             "build: no-warnings\r\npost-link: bolt\r\n"
                                             "except: my%20tool.c\r\nexcept: ../100%25"),
                                   "recipe", &file));
    assert_true(file.producer.compiler == PG_COMPILER_RUSTC && file.producer.major == 1 && file.producer.minor == 98);
    assert_true(file.recipe.kind == PG_RECIPE_CONTEXTS && !file.recipe.by_probes);
    assert_true(file.recipe.hides_warnings && !file.recipe.has_unique_names);
    assert_int_equal(file.recipe.tunings, PG_TUNING_BIT(PG_TUNING_THIN_LTO) | PG_TUNING_BIT(PG_TUNING_REMOVE_PROBES) |
                                              PG_TUNING_BIT(PG_TUNING_TAIL_DUP));
    assert_int_equal(file.post_link, PG_POST_LINK_BOLT);
    assert_int_equal(file.excluded.count, 2);
    assert_string_equal(file.excluded.items[0], "my tool.c");
    assert_string_equal(file.excluded.items[1], "../100%");
}

TEST(any_recipe_is_read_as_it_was_written)
{
    for (uint64_t seed = 1, trial = 0; trial < 500; trial++) {
        PG_CLEANUP(pg_recipe_file_deinit) struct pg_recipe_file written = {0};
        written.producer = (struct pg_producer){PG_COMPILER_CLANG + random_below(&seed, 3),
                                                (uint32_t)random_next(&seed), random_below(&seed, 200)};
        struct pg_recipe *recipe = &written.recipe;
        recipe->kind = PG_RECIPE_LINES + random_below(&seed, 3);
        recipe->by_probes =
            recipe->kind == PG_RECIPE_CONTEXTS ? random_below(&seed, 2) : recipe->kind == PG_RECIPE_PROBES;
        recipe->has_unique_names = random_below(&seed, 2);
        recipe->hides_warnings = random_below(&seed, 2);
        recipe->tunings = random_below(&seed, PG_TUNING_BIT(PG_TUNING_COUNT));
        written.post_link = random_below(&seed, PG_POST_LINK_COUNT);
        written.has_full_debug_info = random_below(&seed, 2);
        written.has_lto = random_below(&seed, 2);
        written.strips_debug_info = random_below(&seed, 2);
        written.strips_symbols = random_below(&seed, 2);
        for (uint32_t arguments = random_below(&seed, 3); arguments--;)
            pg_vec_push(&written.bolt_args, arguments ? "--skip-funcs=a b,100%" : "/x");
        for (uint32_t paths = random_below(&seed, 3); paths--;) {
            char path[12] = "/p/x";
            for (size_t i = 4; i + 1 < sizeof path; i++)
                path[i] = (char)(1 + random_below(&seed, i % 2 ? 255 : 40));
            pg_recipe_file_exclude(&written, "/p", path);
        }
        PG_AUTO_FREE pg_buffer text = {0};
        pg_recipe_file_format(&written, &text);

        PG_CLEANUP(pg_recipe_file_deinit) struct pg_recipe_file read = {0};
        assert_ok(pg_recipe_file_parse(pg_buffer_str(&text), "recipe", &read));
        assert_memory_equal(&read.producer, &written.producer, sizeof read.producer);
        assert_true(read.recipe.kind == recipe->kind && read.recipe.by_probes == recipe->by_probes &&
                    read.recipe.has_unique_names == recipe->has_unique_names &&
                    read.recipe.hides_warnings == recipe->hides_warnings && read.recipe.tunings == recipe->tunings);
        assert_int_equal(read.post_link, written.post_link);
        assert_true(read.has_full_debug_info == written.has_full_debug_info && read.has_lto == written.has_lto &&
                    read.strips_debug_info == written.strips_debug_info &&
                    read.strips_symbols == written.strips_symbols);
        assert_int_equal(read.bolt_args.count, written.bolt_args.count);
        for (size_t i = 0; i < read.bolt_args.count; i++)
            assert_string_equal(read.bolt_args.items[i], written.bolt_args.items[i]);
        assert_int_equal(read.excluded.count, written.excluded.count);
        for (size_t i = 0; i < read.excluded.count; i++)
            assert_string_equal(read.excluded.items[i], written.excluded.items[i]);
    }
}

TEST(paths_are_relative_to_the_project)
{
    static const char *const cases[][3] = {{"/a/b", "/a/b/c/d.c", "c/d.c"},
                                           {"/a/b", "/a/bb/d.c", "../bb/d.c"},
                                           {"/a/b", "/x/b/d.c", "../../x/b/d.c"},
                                           {"/", "/d.c", "d.c"}};
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        PG_CLEANUP(pg_recipe_file_deinit) struct pg_recipe_file file = {0};
        pg_recipe_file_exclude(&file, cases[i][0], cases[i][1]);
        assert_string_equal(file.excluded.items[0], cases[i][2]);
    }
}

TEST(an_error_names_the_line_and_the_cause)
{
    static const char *const cases[][2] = {
        {"", "recipe:1: this is not a recipe"},
        {"profgen-recipe 2\n", "has version 2"},
        {"profgen-recipe 1\ncompiler: gcc 12.2\n", "\"profile\" is missing"},
        {"profgen-recipe 1\nprofile: lines flat\n", "\"compiler\" is missing"},
        {"profgen-recipe 1\ncompiler: icc 1.0\n", "recipe:2: expected clang, gcc or rustc, but found \"icc\""},
        {"profgen-recipe 1\ncompiler: gcc 12\n", "a release such as"},
        {"profgen-recipe 1\ncompiler: gcc 4294967296.0\n", "a release such as"},
        {"profgen-recipe 1\nprofile: lines\n", "expected flat or contexts"},
        {HEAD "profile: lines flat\n", "recipe:4: \"profile\" is given twice"},
        {HEAD "flags: -O3\n", "found \"flags\""},
        {HEAD "tunings: tail-dup -O3\n", "found \"-O3\""},
        {HEAD "post-link: bolt propeller\n", "expected the end of the line"},
        {HEAD "except: /etc/a.c\n", "a relative path"},
        {HEAD "except: a%00\n", "a relative path"},
        {HEAD "except:\n", "a relative path"},
        {HEAD "except: a%2\n", "two hexadecimal digits"},
        {HEAD "except: a%0x\n", "two hexadecimal digits"},
    };
    for (size_t i = 0; i < PG_LENGTH(cases); i++) {
        PG_CLEANUP(pg_recipe_file_deinit) struct pg_recipe_file file = {0};
        assert_fails(pg_recipe_file_parse(pg_str_of(cases[i][0]), "recipe", &file), cases[i][1]);
    }
    PG_CLEANUP(pg_recipe_file_deinit) struct pg_recipe_file file = {0};
    assert_fails(pg_recipe_file_read("/no/such.prof", &file), "/no/such.prof.recipe");
}

TEST_MAIN(cmocka_unit_test(version_1_keeps_its_meaning), cmocka_unit_test(any_recipe_is_read_as_it_was_written),
          cmocka_unit_test(paths_are_relative_to_the_project), cmocka_unit_test(an_error_names_the_line_and_the_cause))
