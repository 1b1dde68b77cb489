/* Sets of pcs, against a flag for each pc. */
#include "profgen/count/pc_set.h"
#include "test.h"

TEST(pcs_and_ranges_come_back_in_order)
{
    enum { MAX_SIZE = 400 };
    uint64_t seed = 1;
    for (uint32_t size = 1; size < MAX_SIZE; size++) {
        PG_CLEANUP(pg_pc_set_deinit) struct pg_pc_set set = {0};
        pg_pc_set_init(&set, size);
        bool want[MAX_SIZE + 1] = {0};
        for (int i = 0; i < 3; i++) {
            uint32_t start = random_below(&seed, size), end = start + random_below(&seed, 140),
                     pc = random_below(&seed, size);
            pg_pc_set_add_range(&set, (struct pg_range){start, end});
            pg_pc_set_add(&set, pc);
            want[pc] = true;
            for (; start < end && start < size; start++)
                want[start] = true;
        }
        pg_pc_set_add(&set, PG_EXTERNAL);
        PG_AUTO_FREE pg_u32s pcs = {0};
        PG_AUTO_FREE pg_ranges ranges = {0};
        pg_pc_set_list(&set, &pcs);
        pg_pc_set_list_ranges(&set, &ranges);
        size_t listed = 0, range = 0;
        for (uint32_t pc = 0; pc < size; pc++) {
            assert_int_equal(pg_pc_set_has(&set, pc), want[pc]);
            if (!want[pc])
                continue;
            assert_true(listed < pcs.count && pcs.items[listed++] == pc && range < ranges.count);
            if (!pc || !want[pc - 1])
                assert_int_equal(ranges.items[range].start, pc);
            if (!want[pc + 1])
                assert_int_equal(ranges.items[range++].end, pc + 1);
        }
        assert_true(listed == pcs.count && range == ranges.count);
    }
}

TEST_MAIN(cmocka_unit_test(pcs_and_ranges_come_back_in_order))
