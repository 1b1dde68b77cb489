/* Pairing ranges and branches into traces. */
#include "counters/bolt_traces.h"
#include "test.h"

enum { PCS = 12 };

TEST(pairing_keeps_every_count_and_pairs_all_that_it_can)
{
    uint64_t seed = 9;
    for (int round = 0; round < 200; round++) {
        PG_AUTO_COUNTERS struct pg_counters counters = {0};
        uint64_t left[2][PCS][PCS] = {0}; /* branches, then ranges */
        for (int i = 0; i < round; i++) {
            uint32_t from = (uint32_t)(random_next(&seed) % PCS), to = (uint32_t)(random_next(&seed) % PCS);
            uint64_t count = 1 + random_next(&seed) % 9;
            pg_counter_add(i % 2 ? &counters.ranges : &counters.branches, 0, from, to, count);
            left[i % 2][from][to] += count;
        }
        pg_counters_sum(&counters, 1);
        pg_pair_into_traces(&counters);
        bool lone[2][PCS] = {0};
        PG_EACH (trace, &counters.traces.all) {
            struct pg_tally_key key = trace->key;
            if (key.from != PG_UNKNOWN_PC)
                left[0][key.from][key.to] -= trace->count;
            if (key.end != PG_UNKNOWN_PC)
                left[1][key.to][key.end] -= trace->count;
            lone[0][key.to] |= key.end == PG_UNKNOWN_PC;
            lone[1][key.to] |= key.from == PG_UNKNOWN_PC;
            assert_false(lone[0][key.to] && lone[1][key.to]);
        }
        assert_memory_equal(left, (uint64_t[2][PCS][PCS]){0}, sizeof left);
    }
}

TEST_MAIN(cmocka_unit_test(pairing_keeps_every_count_and_pairs_all_that_it_can))
