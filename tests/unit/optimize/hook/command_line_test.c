#include "optimize/hook/command_line.h"

#include "base/buffer.h"
#include "test.h"

/* Splits the line at its spaces. The result lasts until the next call. */
static char **argv_of(const char *line)
{
    static char copy[256], *argv[32];
    char *rest = memcpy(copy, line, strlen(line) + 1), **end = argv;
    while ((*end++ = strsep(&rest, " ")))
        continue;
    return argv;
}

TEST(a_tool_is_known_without_its_target_and_version)
{
    char buffer[PATH_MAX];
    assert_string_equal(pg_hook_tool_name("/usr/bin/riscv64-linux-gnu-gcc-12", buffer), "gcc");
    assert_string_equal(pg_hook_tool_name("clang++-22", buffer), "clang++");
    assert_string_equal(pg_hook_tool_name("/opt/a-b/rustc", buffer), "rustc");
}

TEST(only_calls_that_compile_or_link_make_code)
{
    assert_true(pg_hook_read_call(argv_of("-c a.c")).makes_code);
    assert_true(pg_hook_read_call(argv_of("a.o -lm")).makes_code);
    assert_false(pg_hook_read_call(argv_of("-c a.s")).makes_code);
    assert_false(pg_hook_read_call(argv_of("a.c -E")).makes_code);
    assert_true(pg_hook_read_call(argv_of("-c conftest.c")).is_query);
}

TEST(the_last_level_wins)
{
    struct pg_compiler_call call = pg_hook_read_call(argv_of("-O0 -g -O2 -g0 a.c"));
    assert_true(call.optimizes && !call.has_debug_info);
    call = pg_hook_read_call(argv_of("-Copt-level=3 -g0 -Copt-level=0 -gdwarf-4 a.rs"));
    assert_true(!call.optimizes && call.has_debug_info);
}

static void list_file(void *list, enum pg_hook_entry kind, const char *path)
{
    pg_buffer_printf(list, "%c:%s ", kind, path);
}

TEST(the_values_of_options_are_no_inputs)
{
    PG_AUTO_FREE pg_buffer list = {0};
    pg_hook_list_files(argv_of("-MT t.o -include x.h a.c b.S c.a --extern k=k.rlib -o out.o"), PG_HOOK_GCC_SOURCE,
                       false, list_file, &list);
    pg_hook_list_archived(argv_of("rcs lib.a d.o"), list_file, &list);
    assert_text(pg_buffer_str(&list), "g:a.c u:a.c a:b.S i:c.a e:k.rlib o:out.o i:d.o ");
}

static void assert_edited(const char *line, bool has_debug_info, bool keep_symbols, const char *want)
{
    char flags[] = "-gline-tables-only\n-fnew\n";
    PG_AUTO_FREE char **argv = pg_hook_add_flags(argv_of(line), flags, has_debug_info, keep_symbols);
    PG_AUTO_FREE pg_buffer got = {0};
    for (char **argument = argv; *argument; argument++)
        pg_buffer_printf(&got, "%s%s", got.count ? " " : "", *argument);
    assert_text(pg_buffer_str(&got), want);
}

TEST(flags_come_last_and_never_lower_the_debug_level)
{
    assert_edited("cc -s -- a.c", false, false, "cc -s -gline-tables-only -fnew -- a.c");
    assert_edited("cc -g a.c", true, false, "cc -g a.c -fnew");
}

TEST(keeping_symbols_removes_only_what_strips)
{
    assert_edited("cc -s -Wl,-O1,-s,-z,now -Wl,-S -Xlinker -s -Xlinker -v", true, true,
                  "cc -Wl,-O1,-z,now -Xlinker -v -fnew");
    assert_true(pg_hook_strips_in_place(argv_of("-g app")));
    assert_false(pg_hook_strips_in_place(argv_of("-o small app")));
}

TEST_MAIN(cmocka_unit_test(a_tool_is_known_without_its_target_and_version),
          cmocka_unit_test(only_calls_that_compile_or_link_make_code), cmocka_unit_test(the_last_level_wins),
          cmocka_unit_test(the_values_of_options_are_no_inputs),
          cmocka_unit_test(flags_come_last_and_never_lower_the_debug_level),
          cmocka_unit_test(keeping_symbols_removes_only_what_strips))
