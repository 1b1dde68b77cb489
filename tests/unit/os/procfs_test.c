#include "os/procfs.h"
#include "test.h"

TEST(a_thread_name_may_hold_anything)
{
    struct pg_thread_status status;
    assert_true(pg_thread_status_parse(pg_str_of("7 (a) S (b) R 3 7 7 0 -1 0 0 0 0 0 250 5 0 0 20 0 1 0 9 8192 1 99 "
                                                 "4096 8192 12288 0 0 0 0 0 0 0 0 0 17 6 0\n"),
                                       &status));
    assert_string_equal(status.name, "a) S (b");
    assert_true(status.state == 'R' && status.parent == 3 && status.cpu == 6);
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

TEST_MAIN(cmocka_unit_test(a_thread_name_may_hold_anything), cmocka_unit_test(only_code_mappings_are_listed))
