#include "optimize/hook/added_flags.h"
#include "optimize/hook/call_files.h"
#include "optimize/hook/strip_options.h"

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

static struct pg_compiler_call c_call(const char *line)
{
    return pg_hook_read_call(argv_of(line), PG_HOOK_CLANG_SOURCE);
}

static struct pg_compiler_call rustc_call(const char *line)
{
    return pg_hook_read_call(argv_of(line), PG_HOOK_RUSTC_SOURCE);
}

TEST(only_calls_that_compile_or_link_make_code)
{
    assert_true(c_call("-c a.c").makes_code && !c_call("-c a.c").links);
    assert_true(c_call("a.o -lm").links && !c_call("a.o -lm").compiles);
    assert_true(c_call("-c -x c grammar.out").compiles && c_call("-c -xc++ -").compiles);
    assert_true(c_call("a.h -o a.gch").makes_code && !c_call("a.h -o a.gch").links);
    assert_false(c_call("-c a.s -o a.o").makes_code);
    assert_false(c_call("-c -x assembler a.c -oa.o -include b.h").makes_code);
    assert_false(c_call("a.c -E").makes_code);
    assert_true(c_call("-c conftest.c").is_query && c_call("-Werror -c -x c /dev/null -o t.o").is_query);
    assert_true(rustc_call("- --crate-name ___ --print=file-names").is_query);
}

TEST(the_last_level_wins)
{
    struct pg_compiler_call call = c_call("-O0 -g -O2 -g0 a.c");
    assert_true(call.optimizes && call.debug_level == PG_DEBUG_TOO_LITTLE);
    assert_int_equal(c_call("-gmlt -glldb a.c").debug_level, PG_DEBUG_FULL);
    assert_int_equal(c_call("-gz -gdwarf-aranges a.c").debug_level, PG_DEBUG_UNSTATED);
    call = rustc_call("-Copt-level=3 -C debuginfo=0 --codegen opt-level=0 -g a.rs");
    assert_true(!call.optimizes && call.debug_level == PG_DEBUG_FULL);
    assert_int_equal(rustc_call("--codegen=debuginfo=limited a.rs").debug_level, PG_DEBUG_LINES);
    assert_int_equal(rustc_call("-Cdebuginfo=line-tables-only a.rs").debug_level, PG_DEBUG_TOO_LITTLE);
}

static void list_file(void *list, enum pg_hook_entry kind, const char *path)
{
    pg_buffer_printf(list, "%c:%s ", kind, path);
}

static void assert_files(const char *line, enum pg_hook_entry source_kind, const char *want)
{
    PG_AUTO_FREE pg_buffer list = {0};
    struct pg_compiler_call call = pg_hook_read_call(argv_of(line), source_kind);
    pg_hook_list_files(argv_of(line), &call, list_file, &list);
    assert_text(pg_buffer_str(&list), want);
}

TEST(the_values_of_options_are_no_inputs)
{
    assert_files("-MT t.o -include x.h a.c b.S c.a -o out.o", PG_HOOK_GCC_SOURCE,
                 "h:x.h g:a.c u:a.c a:b.S i:c.a o:out.o ");
    PG_AUTO_FREE pg_buffer list = {0};
    pg_hook_list_archived(argv_of("rcs lib.a d.o"), list_file, &list);
    assert_text(pg_buffer_str(&list), "A:lib.a i:d.o ");
}

static void assert_destinations(const char *tool, const char *line, const char *want)
{
    PG_AUTO_FREE pg_buffer list = {0};
    pg_hook_list_destinations(tool, argv_of(line), list_file, &list);
    assert_text(pg_buffer_str(&list), want);
}

TEST(tools_that_copy_or_pack_name_their_destinations)
{
    assert_destinations("install", "app /opt/bin -m 755", "d:/opt/bin ");
    assert_destinations("cp", "-t /opt/bin app lib", "d:/opt/bin ");
    assert_destinations("dpkg-deb", "--root-owner-group --build debian/app ..", "d:.. ");
    assert_destinations("tar", "-C / -czf ../app.tgz .", "d:../app.tgz ");
    assert_destinations("tar", "-c --file=../app.tar .", "d:../app.tar ");
}

TEST(outputs_without_a_name_are_listed)
{
    assert_files("-O2 -c src/a.c b.s", PG_HOOK_GCC_SOURCE, "g:src/a.c o:a.o a:b.s o:b.o ");
    assert_files("a.o", PG_HOOK_GCC_SOURCE, "i:a.o o:a.out ");
    assert_files("-O --crate-type lib src/my-crate.rs --out-dir=deps -C extra-filename=-1f", PG_HOOK_RUSTC_SOURCE,
                 "r:src/my-crate.rs o:deps/libmy_crate-1f.rlib o:deps/libmy_crate-1f.rmeta ");
    assert_files("-O --crate-type=cdylib --crate-type staticlib k.rs", PG_HOOK_RUSTC_SOURCE,
                 "r:k.rs o:libk.so o:libk.a ");
    assert_files("-O k.rs --extern k=libk.rlib", PG_HOOK_RUSTC_SOURCE, "r:k.rs e:libk.rlib o:k ");
}

static void assert_argv(char **argv, const char *want)
{
    PG_AUTO_FREE pg_buffer got = {0};
    for (; *argv; argv++)
        pg_buffer_printf(&got, "%s%s", got.count ? " " : "", *argv);
    assert_text(pg_buffer_str(&got), want);
}

static void assert_edited(const char *line, const char *want)
{
    char *flags[] = {"-gline-tables-only", "-fnew", "-Wl,-q", "-Xlinker", "-M", NULL}, **given = argv_of(line);
    struct pg_compiler_call call = pg_hook_read_call(given + 1, PG_HOOK_CLANG_SOURCE);
    PG_AUTO_FREE char **argv = pg_hook_add_flags(given, flags, &call);
    assert_argv(argv, want);
}

TEST(flags_suit_the_call_and_never_lower_the_debug_level)
{
    assert_edited("cc -g0 -c -- a.c", "cc -g0 -c -gline-tables-only -fnew -- a.c");
    assert_edited("cc -c @pipe", "cc -gline-tables-only -c @pipe -Qunused-arguments -fnew");
    assert_edited("cc -g a.c", "cc -g a.c -fnew -Wl,-q -Xlinker -M");
}

static void assert_with_flags(enum pg_hook_entry kind, const char *line, char **flags, const char *want)
{
    char **given = argv_of(line);
    struct pg_compiler_call call = pg_hook_read_call(given + 1, kind);
    PG_AUTO_FREE char **argv = pg_hook_add_flags(given, flags, &call);
    assert_argv(argv, want);
}

TEST(flags_for_lto_reach_only_the_calls_that_take_them)
{
    char *plugin[] = {"-Wl,-plugin-opt=x", NULL}, *both[] = {"-Wl,-plugin-opt=x", "-flto=thin", NULL};
    char *thin[] = {"-Clto=thin", NULL};
    assert_with_flags(PG_HOOK_GCC_SOURCE, "cc -flto a.o", plugin, "cc -flto a.o -Wl,-plugin-opt=x");
    assert_with_flags(PG_HOOK_GCC_SOURCE, "cc -flto=2 -fno-lto a.o", plugin, "cc -flto=2 -fno-lto a.o");
    assert_with_flags(PG_HOOK_GCC_SOURCE, "cc a.o", both, "cc a.o -Wl,-plugin-opt=x -flto=thin");
    assert_with_flags(PG_HOOK_RUSTC_SOURCE, "rustc a.rs", thin, "rustc a.rs -Clto=thin");
    assert_with_flags(PG_HOOK_RUSTC_SOURCE, "rustc --crate-type=proc-macro a.rs", thin,
                      "rustc --crate-type=proc-macro a.rs");
    assert_true(rustc_call("-C lto a.rs").has_lto && rustc_call("-Clinker-plugin-lto -Clto=off a.rs").has_lto);
    assert_false(rustc_call("-Clto=fat -C lto=off a.rs").has_lto);
}

TEST(keeping_symbols_removes_only_what_strips)
{
    char **argv = argv_of("-s -Wl,-O1,-s,-z,now -Wl,-S -Xlinker -s -Xlinker -v -C link-arg=-s -C lto");
    assert_true(pg_hook_drop_stripping(argv));
    assert_argv(argv, "-Wl,-O1,-z,now -Xlinker -v -C lto");
    assert_false(pg_hook_drop_stripping(argv));
}

TEST(strip_and_objcopy_name_their_files_differently)
{
    char *inputs[8];
    struct pg_strip_call call = pg_hook_read_strip_call(argv_of("-R .comment -g one two"), false, inputs);
    assert_true(call.strips && call.input_count == 2 && !call.output);
    call = pg_hook_read_strip_call(argv_of("--strip-all one two"), true, inputs);
    assert_true(call.strips && call.input_count == 1);
    assert_string_equal(call.output, "two");
    assert_false(pg_hook_read_strip_call(argv_of("--add-gnu-debuglink one.debug one"), true, inputs).strips);
    assert_false(pg_hook_read_strip_call(argv_of("one --only-keep-debug -o one.debug"), false, inputs).strips);
}

static void assert_split(const char *text, enum pg_hook_syntax syntax, struct pg_str want)
{
    PG_AUTO_FREE char *got = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&got, &size);
    pg_hook_split_response(text, syntax, out);
    fclose(out);
    assert_true(pg_str_equal((struct pg_str){got, size}, want));
}

TEST(response_files_have_quotes_except_those_of_rustc)
{
    static const char quoted[] = "-DA=\"b c\"\0d e\0\0f", lines[] = "a 'b'\0\0c";
    assert_split(" '-DA=\"b c\"'\n\td\\ e \"\" f\n", PG_HOOK_QUOTED, (struct pg_str){quoted, sizeof quoted});
    assert_split("a 'b'\r\n\nc\n", PG_HOOK_LINES, (struct pg_str){lines, sizeof lines});
}

TEST_MAIN(cmocka_unit_test(a_tool_is_known_without_its_target_and_version),
          cmocka_unit_test(only_calls_that_compile_or_link_make_code), cmocka_unit_test(the_last_level_wins),
          cmocka_unit_test(the_values_of_options_are_no_inputs),
          cmocka_unit_test(tools_that_copy_or_pack_name_their_destinations),
          cmocka_unit_test(flags_for_lto_reach_only_the_calls_that_take_them),
          cmocka_unit_test(outputs_without_a_name_are_listed),
          cmocka_unit_test(flags_suit_the_call_and_never_lower_the_debug_level),
          cmocka_unit_test(keeping_symbols_removes_only_what_strips),
          cmocka_unit_test(strip_and_objcopy_name_their_files_differently),
          cmocka_unit_test(response_files_have_quotes_except_those_of_rustc))
