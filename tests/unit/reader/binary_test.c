#include "examples.h"

enum { MAIN, FOO, BAR };

static void put_header(pg_buffer *file, uint64_t version, uint64_t functions)
{
    PUT_ULEBS(file, 0x5350524f463432ff, version);
    PUT_ULEBS(file, 0, 0, 0, 0, functions, /* one cutoff */ 1, 990000, 0, 0);
    PUT_ULEBS(file, 3);
    PUT_STRINGS(file, "main\0foo\0bar");
}

static void put_example(pg_buffer *file)
{
    put_header(file, 103, 2);
    PUT_ULEBS(file, /* head */ 2, MAIN, /* total */ 300, /* lines */ 2);
    PUT_ULEBS(file, 5, 0, /* count */ 1, /* calls */ 0);
    PUT_ULEBS(file, 1, 7, /* count */ 200, /* calls */ 2, FOO, 150, BAR, 50);
    PUT_ULEBS(file, /* inlinees */ 1, 4, 0, FOO, /* total */ 99, /* lines */ 1, 0, 0, 99, 0, /* inlinees */ 0);
    PUT_ULEBS(file, /* head */ 50, BAR, /* total */ UINT64_MAX, /* lines */ 0, /* inlinees */ 0);
}

TEST(functions_lines_calls_and_inlinees)
{
    PG_AUTO_FREE pg_buffer file = {0};
    put_example(&file);
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    decode_into(&profile, &file);
    assert_node(&profile, "main", "300 2, 1.7: 200 foo:150 bar:50, 5: 1");
    assert_node(&profile, "main:4 @ foo", "99 0, 0: 99");
    assert_node(&profile, "bar", "18446744073709551615 50");
    assert_int_equal(profile.root.children.count, 2);
}

TEST(a_cut_is_noticed_even_between_functions)
{
    PG_AUTO_FREE pg_buffer file = {0};
    put_example(&file);
    assert_cuts_are_refused(&file, 9);
}

TEST(numbers_out_of_range_are_refused)
{
    PG_AUTO_FREE pg_buffer version = {0}, name = {0}, location = {0};
    put_header(&version, 102, 0);
    assert_refused(pg_buffer_str(&version), "version 102");
    put_header(&name, 103, 1);
    PUT_ULEBS(&name, 0, BAR + 1, 0, 0, 0);
    assert_refused(pg_buffer_str(&name), "missing from the name table");
    put_header(&location, 103, 1);
    PUT_ULEBS(&location, 0, MAIN, 0, 1, /* line */ UINT64_C(1) << 32, 0, 0, 0, 0);
    assert_refused(pg_buffer_str(&location), "more than 32 bits");
}

TEST_MAIN(cmocka_unit_test(functions_lines_calls_and_inlinees),
          cmocka_unit_test(a_cut_is_noticed_even_between_functions), cmocka_unit_test(numbers_out_of_range_are_refused))
