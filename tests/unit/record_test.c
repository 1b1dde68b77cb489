#include "record/procfs.h"
#include "record/software/decode.h"
#include "test.h"

TEST(instructions_with_outside_effects_stop_the_emulator)
{
    static const char *const stops[] = {
        "\x0f\x05",                 /* syscall */
        "\xcd\x80",                 /* int 0x80 */
        "\xcc",                     /* int3 */
        "\x0f\x31",                 /* rdtsc */
        "\x0f\xc7\xf0",             /* rdrand */
        "\xf3\x90",                 /* pause */
        "\xfd",                     /* std */
        "\x9d",                     /* popf */
        "\x8e\xe0",                 /* mov %eax, %fs */
        "\xf3\x48\x0f\xae\xd0",     /* wrfsbase */
        "\x0f\x01\xef",             /* wrpkru */
        "\x0f\xae\x20",             /* xsave */
        "\x48\x0f\xab\x08",         /* bts %rcx, (%rax) */
        "\x66\x0f\xf7\xc1",         /* maskmovdqu */
        "\x66\x0f\x38\xf8\x08",     /* movdir64b */
        "\xc4\xe2\x69\x90\x04\x88", /* vpgatherdd */
        "\xc7\xf8\x01\x01\x01\x01", /* xbegin */
        "\xff\x28",                 /* ljmp */
        "\xd5\x10\x01\xc0",         /* APX */
        "\x62\xf4\x7c\x18\x01\xc8", /* APX */
        "\x48\x8b\x80\x01",         /* cut short */
    };
    struct pg_native_form form;
    for (size_t i = 0; i < PG_LENGTH(stops); i++)
        if (pg_decode_step(pg_str_of(stops[i]), &form).action != PG_DO_STOP)
            fail_msg("instruction %zu would run", i);
    assert_int_equal(pg_decode_step(pg_str_of("\x48\x01\x08"), &form).action, PG_DO_NATIVE);
}

TEST(a_thread_name_may_hold_anything)
{
    struct pg_thread_status status;
    assert_true(pg_thread_status_parse(
        pg_str_of("7 (a) S (b) R 3 7 7 0 -1 0 0 0 0 0 250 5 0 0 20 0 1 0 9 8192 1 99 4096 8192 12288 0\n"), &status));
    assert_string_equal(status.name, "a) S (b");
    assert_true(status.state == 'R' && status.parent == 3 && status.mapped_size == 8192);
    assert_int_equal(status.user_time, 50 * status.system_time);
    assert_false(pg_thread_status_parse(pg_str_of("7 (a) R 3 7"), &status));
}

TEST(only_code_mappings_are_listed)
{
    struct pg_str maps = pg_str_of("1000-2000 r--p 00000000 fe:01 12    /a\n"
                                   "2000-5000 r-xp 00001000 fe:01 12    /my app (deleted)\n"
                                   "7000-8000 rwxp 00000000 00:00 0 \n");
    struct pg_code_mapping mapping;
    assert_true(pg_code_mapping_next(&maps, &mapping));
    assert_true(mapping.start == 0x2000 && mapping.end == 0x5000 && mapping.offset == 0x1000 && mapping.inode == 12);
    assert_text(mapping.path, "/my app (deleted)");
    assert_true(pg_code_mapping_next(&maps, &mapping));
    assert_text(mapping.path, "//anon");
    assert_false(pg_code_mapping_next(&maps, &mapping));
}

TEST_MAIN(cmocka_unit_test(instructions_with_outside_effects_stop_the_emulator),
          cmocka_unit_test(a_thread_name_may_hold_anything), cmocka_unit_test(only_code_mappings_are_listed))
