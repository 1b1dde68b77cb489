/* Decoding LLVM's discriminators, against a plain encoder. */
#include "binary/discriminator.h"
#include "test.h"

static uint32_t append_component(uint32_t later, uint32_t value)
{
    if (!value)
        return later << 1 | 1;
    return value < 32 ? later << 7 | value << 1 : later << 14 | (value & 0xfe0) << 2 | 0x40 | (value & 0x1f) << 1;
}

TEST(discriminators_decode)
{
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        uint32_t base = random_below(&seed, 4096) >> random_below(&seed, 13), factor = 2 + random_below(&seed, 99);
        uint32_t packed = append_component(append_component(0, factor), base);
        assert_int_equal(pg_discriminator_base(packed), base);
        assert_int_equal(pg_discriminator_factor(packed), factor);
    }
    assert_int_equal(pg_discriminator_factor(4), 1);
    assert_int_equal(pg_discriminator_base(9 << 3 | 7), 9);
    assert_int_equal(pg_discriminator_base(PG_PROBE_HOLDS_BASE | 2 << 16 | 9 << 3 | 7), 2);
}

TEST_MAIN(cmocka_unit_test(discriminators_decode))
