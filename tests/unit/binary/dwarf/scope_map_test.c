#include "binary/dwarf/scope_map.h"

#include "test.h"

enum { SIZE = 300, GAP = UINT32_MAX };

static void list_scopes(const struct pg_scope_map *map, uint32_t *ret)
{
    for (uint32_t start = 0, next; start < map->size; start = next) {
        next = pg_scope_map_next_start(map, start);
        for (uint32_t at = start; at < next; at++)
            ret[at] = at < map->by_start.items[start].end ? map->by_start.items[start].scope : GAP;
    }
}

static void add_nested(struct pg_scope_map *map, uint32_t start, uint32_t end, uint64_t *seed, uint32_t *want)
{
    while (start < end && random_below(seed, 3)) {
        uint32_t first = start + random_below(seed, end - start), scope = 1 + random_below(seed, 1000);
        start = first + 1 + random_below(seed, end - first);
        pg_scope_map_add(map, first, (struct pg_scope_segment){start, scope});
        for (uint32_t at = first; at < start; at++)
            want[at] = scope;
        add_nested(map, first, start, seed, want);
    }
}

TEST(with_nested_scopes_the_innermost_wins)
{
    PG_CLEANUP(pg_scope_map_deinit) struct pg_scope_map map = {0};
    for (uint64_t round = 0; round < 2000; round++) {
        uint64_t seed = round;
        uint32_t size = 1 + random_below(&seed, SIZE), want[SIZE] = {0}, got[SIZE] = {0};
        pg_scope_map_reset(&map, size);
        add_nested(&map, 0, size, &seed, want);
        list_scopes(&map, got);
        assert_memory_equal(got, want, sizeof want);
    }
}

TEST(a_range_cuts_only_the_segment_in_which_it_starts)
{
    PG_CLEANUP(pg_scope_map_deinit) struct pg_scope_map map = {0};
    pg_scope_map_reset(&map, 8);
    pg_scope_map_add(&map, 3, (struct pg_scope_segment){5, 1});
    pg_scope_map_add(&map, 1, (struct pg_scope_segment){7, 2});
    uint32_t got[8], want[] = {0, 2, 2, 1, 1, 0, 0, 0};
    list_scopes(&map, got);
    assert_memory_equal(got, want, sizeof want);
}

TEST_MAIN(cmocka_unit_test(with_nested_scopes_the_innermost_wins),
          cmocka_unit_test(a_range_cuts_only_the_segment_in_which_it_starts))
