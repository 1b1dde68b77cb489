#include "examples.h"

static void decode_text(struct pg_profile *profile, const char *text)
{
    assert_ok(pg_profile_decode(profile, pg_str_of(text), "file", NULL));
}

TEST(indentation_tells_whose_line_it_is)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    decode_text(&profile, "main:30:2\n 4: foo:20\n  1.3: bar:5\n   0: 5\n  2: 15 baz:9 qux:6\n 1: 10\n");
    assert_node(&profile, "main", "30 2, 1: 10");
    assert_node(&profile, "main:4 @ foo", "20 0, 2: 15 baz:9 qux:6");
    assert_node(&profile, "main:4 @ foo:1.3 @ bar", "5 0, 0: 5");
    assert_int_equal(profile.root.children.count, 1);
    assert_false(profile.kind.contexts || profile.kind.probes || profile.kind.preinlined);
}

TEST(the_content_tells_the_kind)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    decode_text(&profile, "[main:3.1 @ foo]:7:1\n 1: 7\n !CFGChecksum: 99\n !Attributes: 2\n");
    assert_true(profile.kind.contexts && profile.kind.probes && profile.kind.preinlined);
    assert_false(node_at(&profile, "main")->has_samples);
    assert_node(&profile, "main:3.1 @ foo", "7 1, 1: 7");
    assert_int_equal(node_at(&profile, "main:3.1 @ foo")->checksum, 99);
    assert_int_equal(node_at(&profile, "main:3.1 @ foo")->attributes, PG_SHOULD_BE_INLINED);
}

TEST(repeats_are_summed_and_sums_saturate)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    decode_text(&profile, "f:18446744073709551615:1\n 2: 1 g:1\n 1: 1\nf:5:1\n 2: 3 g:2\n");
    assert_node(&profile, "f", "18446744073709551615 2, 1: 1, 2: 4 g:3");
}

TEST(a_long_number_is_an_md5_and_a_short_one_a_name)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    decode_text(&profile, "1234567890:1:1\n123456789:1:1\n");
    const struct pg_name *first = &profile.names.all.items[1], *second = &profile.names.all.items[2];
    assert_true(first->hashed && !second->hashed);
    assert_int_equal(first->guid, 1234567890);
}

TEST(an_error_gives_the_line)
{
    assert_refused(pg_str_of("f:1:1\n\n# note\n 1: 1 g\n"), "file:4: expected call targets");
    assert_refused(pg_str_of("f:1:1\n 4294967296: 1\n"), "file:2: expected OFFSET");
    assert_refused(pg_str_of("f:1:1\n !Attributes: 65536\n"), "file:2: a function has unknown attributes");
    assert_refused(pg_str_of("# only a note\n"), "empty");
}

TEST_MAIN(cmocka_unit_test(indentation_tells_whose_line_it_is), cmocka_unit_test(the_content_tells_the_kind),
          cmocka_unit_test(repeats_are_summed_and_sums_saturate),
          cmocka_unit_test(a_long_number_is_an_md5_and_a_short_one_a_name), cmocka_unit_test(an_error_gives_the_line))
