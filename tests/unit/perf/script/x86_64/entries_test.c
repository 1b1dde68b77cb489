/* The reader tries the best parser that the processor has. Here each of them is compared with the portable one. */
#include "perf/script/x86_64/entries.h"

#include "../comparison.h"
#include "perf/script/x86_64/entries_avx512.h"

TEST(avx2_agrees_with_the_portable_parser)
{
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        skip();
    compare_with_portable(pg_avx2_plain_entries, 16);
}

TEST(avx512_agrees_with_the_portable_parser)
{
    if (!pg_avx512_entries_prepare())
        skip();
    compare_with_portable(pg_avx512_plain_entries, 12);
}

TEST_MAIN(cmocka_unit_test(avx2_agrees_with_the_portable_parser),
          cmocka_unit_test(avx512_agrees_with_the_portable_parser))
