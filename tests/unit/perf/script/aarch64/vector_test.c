#include "perf/script/vector.h"

#include "../comparison.h"

TEST(neon_agrees_with_the_portable_parser)
{
    compare_with_portable(pg_script_vector()->entries, 16);
}

TEST(an_address_is_spaces_and_then_digits)
{
    uint64_t address;
    assert_true(pg_script_vector()->address("          40a1f8", &address) && address == 0x40a1f8);
    assert_true(pg_script_vector()->address("ffff8000080123c4", &address) && address == 0xffff8000080123c4);
    assert_false(pg_script_vector()->address("                ", &address));
    assert_false(pg_script_vector()->address("      12  40a1f8", &address));
    assert_false(pg_script_vector()->address("          40a1g8", &address));
}

TEST_MAIN(cmocka_unit_test(neon_agrees_with_the_portable_parser),
          cmocka_unit_test(an_address_is_spaces_and_then_digits))
