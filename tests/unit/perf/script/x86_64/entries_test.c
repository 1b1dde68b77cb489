/* Compares the AVX2 parser with the portable one. */
#include "perf/script/x86_64/entries.h"

#include "../comparison.h"

TEST(avx2_agrees_with_the_portable_parser)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        skip();
    compare_with_portable(pg_avx2_plain_entries, 16);
}

TEST_MAIN(cmocka_unit_test(avx2_agrees_with_the_portable_parser))
