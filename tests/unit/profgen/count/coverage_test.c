/* The coverage of overlapping ranges, against a count for each pc. */
#include "counters/counters.h"
#include "profgen/count/coverage.h"
#include "test.h"

TEST(summed_ranges_cover_as_their_sum)
{
    enum { CONTEXTS = 3, SIZE = 64 };
    for (uint64_t round = 0, seed = 2; round < 200; round++) {
        PG_AUTO_COUNTERS struct pg_counters counters = {0};
        uint64_t want[CONTEXTS][SIZE] = {0};
        for (uint32_t label = 1; label < CONTEXTS; label++)
            pg_trie_child(&counters.contexts, 0, label);
        for (uint64_t i = 0; i < 3 * round; i++) {
            uint32_t context = random_below(&seed, CONTEXTS), from = random_below(&seed, SIZE - 8),
                     to = from + random_below(&seed, 8);
            pg_counter_add(&counters.ranges, context, from, to, i + 1);
            for (uint32_t pc = from; pc <= to; pc++)
                want[context][pc] += i + 1;
        }
        pg_counters_sum(&counters, 1 + round % 2);
        struct pg_coverage coverage = {0};
        for (size_t context = 0; context < CONTEXTS; context++) {
            uint64_t got[SIZE] = {0};
            pg_coverage_sum(&coverage, pg_counters_in(&counters.ranges, context));
            PG_EACH (run, &coverage.ranges)
                for (uint32_t pc = run->range.start; pc < run->range.end; pc++)
                    got[pc] += run->count;
            assert_memory_equal(got, want[context], sizeof got);
        }
        pg_coverage_deinit(&coverage);
    }
}

TEST(code_that_did_not_run_is_listed_and_sums_saturate)
{
    static const struct pg_counter ranges[] = {
        {.from = 2, .to = 9}, {.from = 4, .to = 5, .count = UINT64_MAX}, {.from = 5, .to = 6, .count = 3}};
    static const struct pg_counted_range want[] = {
        {{2, 4}, 0}, {{4, 5}, UINT64_MAX}, {{5, 6}, UINT64_MAX}, {{6, 7}, 3}, {{7, 10}, 0}};
    PG_CLEANUP(pg_coverage_deinit) struct pg_coverage coverage = {0};
    pg_coverage_sum(&coverage, (struct pg_counter_slice){ranges, PG_LENGTH(ranges)});
    assert_int_equal(coverage.ranges.count, PG_LENGTH(want));
    assert_memory_equal(coverage.ranges.items, want, sizeof want);
}

TEST_MAIN(cmocka_unit_test(summed_ranges_cover_as_their_sum),
          cmocka_unit_test(code_that_did_not_run_is_listed_and_sums_saturate))
