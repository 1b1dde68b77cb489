/* The builder gives the profile that the plain functions of profile.h give. */
#include "profile/builder.h"

#include "test.h"

enum { NAMES = 40 };

static struct pg_node *start_profile(struct pg_profile *profile)
{
    for (uint64_t guid = 1; guid <= NAMES; guid++)
        pg_names_intern_guid(&profile->names, random_next(&(uint64_t){guid}));
    return pg_node_child(profile, &profile->root, 0, 1);
}

static void assert_nodes_equal(const struct pg_node *got, const struct pg_node *want)
{
    assert_int_equal(got->lines.count, want->lines.count);
    assert_memory_equal(got->lines.items, want->lines.items, want->lines.count * sizeof *want->lines.items);
    assert_int_equal(got->calls.count, want->calls.count);
    for (uint32_t i = 0; i < want->calls.count; i++) {
        const struct pg_call *a = &got->calls.items[i], *b = &want->calls.items[i];
        assert_true(a->location == b->location && a->name == b->name && a->count == b->count);
    }
    assert_int_equal(got->children.count, want->children.count);
    for (uint32_t i = 0; i < want->children.count; i++) {
        const struct pg_node *a = got->children.items[i].node, *b = want->children.items[i].node;
        assert_true(a->parent == got && a->site == b->site && a->name == b->name && a->total == b->total);
        assert_int_equal(got->children.items[i].order, want->children.items[i].order);
    }
}

/* The fewer the lines, the later each list becomes long, and the more additions meet an item that is there. */
TEST(lists_of_any_length_come_out_sorted_and_summed)
{
    const uint32_t line_counts[] = {3, 20, 520, 5000};
    for (uint64_t round = 0; round < PG_LENGTH(line_counts); round++) {
        uint64_t seed = round;
        PG_AUTO_PROFILE struct pg_profile built = {0}, plain = {0};
        struct pg_node *got = start_profile(&built), *want = start_profile(&plain);
        PG_AUTO_BUILDER struct pg_builder builder = {.profile = &built};
        for (unsigned step = 1; step <= 9000; step++) {
            pg_location location = pg_location_of(random_below(&seed, line_counts[round]), 0);
            uint32_t name = 1 + random_below(&seed, NAMES);
            uint64_t count = random_below(&seed, 500) ? step : UINT64_MAX;
            pg_builder_add_line(&builder, got, location, count);
            pg_builder_add_call(&builder, got, location, name, count);
            pg_builder_child(&builder, got, location, name)->total += step;
            pg_count_add(pg_node_line(&plain, want, location), count);
            pg_count_add(pg_node_call(&plain, want, location, name), count);
            pg_node_child(&plain, want, location, name)->total += step;
            if (step % 3000 == 0) {
                pg_builder_finish(&builder);
                assert_nodes_equal(got, want);
            }
        }
    }
}

TEST(repeats_do_not_make_a_list_grow)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    struct pg_node *node = start_profile(&profile);
    PG_AUTO_BUILDER struct pg_builder builder = {.profile = &profile};
    for (uint32_t i = 0; i < 100000; i++) {
        pg_builder_add_line(&builder, node, pg_location_of(i % 1000, 0), 1);
        pg_builder_add_call(&builder, node, pg_location_of(i % 1000, 0), 1, 1);
    }
    assert_in_range(node->lines.capacity, 1000, 3000);
    assert_in_range(node->calls.capacity, 1000, 3000);
    pg_builder_finish(&builder);
    assert_int_equal(pg_node_find_line(node, pg_location_of(999, 0))->count, 100);
}

TEST_MAIN(cmocka_unit_test(lists_of_any_length_come_out_sorted_and_summed),
          cmocka_unit_test(repeats_do_not_make_a_list_grow))
