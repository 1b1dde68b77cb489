/* Grouping by a key. */
#include "base/groups.h"
#include "test.h"

TEST(each_group_has_its_items_in_order)
{
    PG_CLEANUP(pg_groups_deinit) struct pg_groups groups = {0};
    pg_groups_init(&groups, (const uint32_t[]){3, 0, 3, 2, 0, 3}, 6, 5);
    assert_memory_equal(groups.members, ((const uint32_t[]){1, 4, 3, 0, 2, 5}), 6 * sizeof(uint32_t));
    static const size_t firsts[] = {0, 2, 2, 3, 6}, counts[] = {2, 0, 1, 3, 0};
    for (size_t key = 0; key < 5; key++) {
        assert_ptr_equal(pg_group_of(&groups, key).items, groups.members + firsts[key]);
        assert_int_equal(pg_group_of(&groups, key).count, counts[key]);
    }
}

TEST_MAIN(cmocka_unit_test(each_group_has_its_items_in_order))
