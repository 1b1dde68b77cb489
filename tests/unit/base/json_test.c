#include "base/json.h"

#include <math.h>

#include "test.h"

static void write_example(struct pg_json *json)
{
    pg_json_begin_object(json, NULL);
    pg_json_u64(json, "most", UINT64_MAX);
    pg_json_begin_array(json, "list");
    pg_json_i64(json, NULL, INT64_MIN);
    pg_json_begin_object(json, NULL);
    pg_json_end_object(json);
    pg_json_bool(json, NULL, true);
    pg_json_end_array(json);
    pg_json_text(json, "tag", "</script>");
    pg_json_end_object(json);
}

TEST(values_are_separated_at_every_depth)
{
    PG_AUTO_FREE pg_buffer out = {0};
    write_example(&(struct pg_json){.out = &out});
    assert_text(
        pg_buffer_str(&out),
        "{\"most\": 18446744073709551615, \"list\": [-9223372036854775808, {}, true], \"tag\": \"</script>\"}\n");
}

TEST(nothing_in_html_can_end_the_script)
{
    PG_AUTO_FREE pg_buffer out = {0};
    write_example(&(struct pg_json){.out = &out, .in_html = true});
    assert_text(pg_buffer_str(&out),
                "{\"most\":18446744073709551615,\"list\":[-9223372036854775808,{},true],\"tag\":\"\\u003c/script>\"}");
}

TEST(a_line_break_follows_the_comma)
{
    PG_AUTO_FREE pg_buffer out = {0};
    struct pg_json json = {.out = &out};
    pg_json_begin_array(&json, NULL);
    for (uint64_t i = 0; i < 2; i++) {
        pg_json_new_line(&json, 2);
        pg_json_u64(&json, NULL, i);
    }
    pg_json_new_line(&json, 0);
    pg_json_end_array(&json);
    assert_text(pg_buffer_str(&out), "[\n  0,\n  1\n]\n");
}

TEST(any_bytes_give_a_valid_string)
{
    static const char bytes[] = "\"\\\n\0\xc3\xa9\xff\xed\xa0\x80\xc3";
    PG_AUTO_FREE pg_buffer out = {0};
    pg_json_string(&(struct pg_json){.out = &out}, NULL, (struct pg_str){bytes, sizeof bytes - 1});
    assert_text(pg_buffer_str(&out), "\"\\u0022\\u005c\\u000a\\u0000\xc3\xa9\\ufffd\\ufffd\\ufffd\\ufffd\\ufffd\"");
}

TEST(numbers_that_json_lacks_become_null)
{
    PG_AUTO_FREE pg_buffer out = {0};
    struct pg_json json = {.out = &out};
    pg_json_begin_array(&json, NULL);
    pg_json_fixed(&json, NULL, 2.0 / 3, 2);
    pg_json_double(&json, NULL, 0.1);
    pg_json_fixed(&json, NULL, INFINITY, 2);
    pg_json_double(&json, NULL, NAN);
    pg_json_end_array(&json);
    assert_text(pg_buffer_str(&out), "[0.67, 0.10000000000000001, null, null]\n");
}

TEST_MAIN(cmocka_unit_test(values_are_separated_at_every_depth), cmocka_unit_test(nothing_in_html_can_end_the_script),
          cmocka_unit_test(a_line_break_follows_the_comma), cmocka_unit_test(any_bytes_give_a_valid_string),
          cmocka_unit_test(numbers_that_json_lacks_become_null))
