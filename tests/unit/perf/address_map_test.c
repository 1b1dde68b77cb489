#include "perf/spaces/address_map.h"
#include "test.h"

enum { ADDRESSES = 200, SETS = 4 };

/* A set and the owner of each address, or 0. */
struct modelled {
    struct pg_address_map map;
    uint32_t owners[ADDRESSES];
};

static void assert_matches(const struct modelled *set)
{
    size_t ranges = 0;
    for (uint64_t address = 0; address < ADDRESSES; address++) {
        const struct pg_mapped_range *range = pg_address_map_find(set->map, address, 1);
        assert_int_equal(range ? range->owner : 0, set->owners[address]);

        struct pg_address_bounds bounds = {0, ADDRESSES - 1};
        assert_ptr_equal(pg_address_map_at(set->map, address, &bounds), range);
        assert_in_range(address, bounds.first, bounds.last);
        assert_ptr_equal(pg_address_map_find(set->map, bounds.first, bounds.last - bounds.first + 1), range);
        assert_int_equal(set->owners[bounds.first], set->owners[address]);
        assert_int_equal(set->owners[bounds.last], set->owners[address]);
        ranges += range && range->image.start == address;
    }
    assert_int_equal(set->map.size, ranges);
}

TEST(sets_and_their_copies_match_a_model)
{
    uint64_t seed = 1;
    struct pg_address_map_pool pool = {0};
    struct modelled sets[SETS] = {0};
    for (uint32_t step = 1; step < 2000; step++) {
        struct modelled *set = &sets[random_below(&seed, SETS)];
        uint32_t start = random_below(&seed, ADDRESSES), action = random_below(&seed, 20);
        uint32_t longest = PG_MIN(ADDRESSES - start, step % 16 ? 8 : ADDRESSES),
                 size = 1 + random_below(&seed, longest);
        if (action == 0) {
            struct modelled *source = &sets[random_below(&seed, SETS)];
            set->map = pg_address_map_copy(&source->map);
            memmove(set->owners, source->owners, sizeof set->owners);
        } else if (action < 5) {
            pg_address_map_erase(&pool, &set->map, start, size);
        } else {
            pg_address_map_put(&pool, &set->map,
                               &(struct pg_mapped_range){.image = {.start = start, .size = size}, .owner = step});
        }
        for (uint32_t address = start; action && address < start + size; address++)
            set->owners[address] = action < 5 ? 0 : step;
        for (size_t i = 0; i < SETS; i++)
            assert_matches(&sets[i]);
    }
    pg_arena_deinit(&pool.arena);
}

TEST_MAIN(cmocka_unit_test(sets_and_their_copies_match_a_model))
