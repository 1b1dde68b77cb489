#include "base/str_set.h"

#include "test.h"

/* The strings are runs of NULs with a last byte of 0 or 1, so that they differ only where a C string would not. */
TEST(members_get_ids_in_the_order_of_arrival)
{
    enum { MAX_SIZE = 200 };
    PG_CLEANUP(pg_str_set_deinit) struct pg_str_set set = {0};
    uint32_t ids[MAX_SIZE][2] = {0}, count = 0;
    for (uint64_t seed = 1, round = 0; round < 2000; round++) {
        char bytes[MAX_SIZE] = {0};
        uint32_t last = random_below(&seed, MAX_SIZE), bit = random_below(&seed, 2), *id = &ids[last][bit];
        bytes[last] = (char)bit;
        struct pg_str string = {bytes, last + 1};
        assert_int_equal(pg_str_set_find(&set, string), *id);
        *id = *id ? *id : ++count;
        assert_int_equal(pg_str_set_intern(&set, string), *id);
        assert_true(pg_str_equal(pg_str_set_at(&set, *id), string));
    }
    assert_int_equal(pg_str_set_find(&set, pg_str_of("")), 0);
    assert_int_equal(pg_str_set_intern(&set, pg_str_of("")), count + 1);
}

TEST_MAIN(cmocka_unit_test(members_get_ids_in_the_order_of_arrival))
