/* Sorting, on random keys. */
#include "base/sort.h"
#include "test.h"

TEST(radix_sort_is_stable)
{
    uint64_t seed = 4;
    for (size_t count = 0; count < 3000; count += 1 + count / 2) {
        PG_AUTO_FREE struct pg_keyed *items = pg_alloc(count, sizeof *items);
        uint64_t mask = random_next(&seed) & UINT64_C(0xf00f00000f0000f3), sum = 0;
        for (size_t i = 0; i < count; i++) {
            items[i] = (struct pg_keyed){random_next(&seed) & mask, i};
            sum += items[i].key ^ i;
        }
        pg_sort_keyed(items, count);
        for (size_t i = 0; i < count; i++) {
            sum -= items[i].key ^ items[i].value;
            assert_true(!i || items[i - 1].key < items[i].key ||
                        (items[i - 1].key == items[i].key && items[i - 1].value < items[i].value));
        }
        assert_int_equal(sum, 0);
    }
}

TEST_MAIN(cmocka_unit_test(radix_sort_is_stable))
