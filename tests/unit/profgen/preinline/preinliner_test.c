/* The pre-inliner, on profiles that are given as text. A call costs the number of its lines. */
#include "profgen/refine.h"
#include "reader/examples.h"
#include "test.h"
#include "writer/writer.h"

static struct pg_generate_options options_by_lines(unsigned threads)
{
    struct pg_generate_options options = pg_generate_defaults();
    options.threads = threads;
    options.preinliner.context_cost = options.nest = false;
    options.cold_count_given = true;
    options.cold_count = 10;
    return options;
}

static void refine(struct pg_profile *profile, const struct pg_generate_options *options)
{
    PG_CLEANUP(pg_context_list_deinit) struct pg_context_list list = {0};
    pg_context_list_of(&list, profile);
    pg_refine(profile, &list, &(struct pg_probe_zeros){0}, &(struct pg_symbolizer){0}, options,
              &(struct pg_generate_stats){0});
}

static size_t count_contexts(const struct pg_node *node)
{
    size_t count = node->has_samples;
    PG_EACH (child, &node->children)
        count += count_contexts(child->node);
    return count;
}

static const char two_calls[] = "[main]:200:1\n 3: 100 parse:100\n 5: 4 parse:4\n"
                                "[main:3 @ parse]:150:100\n 1: 100\n 7: 50 next:50\n"
                                "[main:3 @ parse:7 @ next]:50:50\n 1: 50\n"
                                "[main:5 @ parse]:7:4\n 1: 4\n 7: 3 next:3\n"
                                "[main:5 @ parse:7 @ next]:3:3\n 2: 3\n";

TEST(hot_calls_keep_their_contexts_and_cold_ones_are_promoted)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    assert_ok(pg_profile_decode(&profile, pg_str_of(two_calls), "text", NULL));
    struct pg_generate_options options = options_by_lines(1);
    refine(&profile, &options);
    assert_true(profile.kind.preinlined);
    assert_int_equal(count_contexts(&profile.root), 5);
    assert_node(&profile, "main:3 @ parse:7 @ next", "50 50, 1: 50");
    assert_int_equal(node_at(&profile, "main:3 @ parse")->attributes, PG_SHOULD_BE_INLINED);
    assert_node(&profile, "parse", "7 4, 1: 4, 7: 3 next:3");
    assert_node(&profile, "next", "3 3, 2: 3");
    assert_int_equal(node_at(&profile, "next")->attributes, 0);
}

/* main has two lines, so with a limit of three it takes one more call. Then parse has the same limit for itself. */
TEST(a_function_stops_growing_at_its_limit)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    assert_ok(pg_profile_decode(&profile, pg_str_of(two_calls), "text", NULL));
    struct pg_generate_options options = options_by_lines(2);
    options.preinliner.limit_min = options.preinliner.limit_max = 3;
    refine(&profile, &options);
    assert_int_equal(count_contexts(&profile.root), 4);
    assert_node(&profile, "main:3 @ parse", "150 100, 1: 100, 7: 50 next:50");
    assert_node(&profile, "next", "53 53, 1: 50, 2: 3");
}

/* parse has two lines and next has one. */
TEST(a_large_callee_stays_out_of_line_and_inlines_its_own_calls)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    const char *text = "[main]:100:1\n 3: 100 parse:100\n"
                       "[main:3 @ parse]:150:100\n 1: 100\n 7: 50 next:50\n"
                       "[main:3 @ parse:7 @ next]:50:50\n 1: 50\n";
    assert_ok(pg_profile_decode(&profile, pg_str_of(text), "text", NULL));
    struct pg_generate_options options = options_by_lines(1);
    options.preinliner.max_callee_size = 1;
    refine(&profile, &options);
    assert_int_equal(count_contexts(&profile.root), 3);
    assert_node(&profile, "parse", "150 100, 1: 100, 7: 50 next:50");
    assert_int_equal(node_at(&profile, "parse:7 @ next")->attributes, PG_SHOULD_BE_INLINED);
}

TEST(a_large_callee_is_inlined_if_the_sampled_build_inlined_it)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    const char *text = "[main]:100:1\n 3: 100\n[main:3 @ parse]:150:100\n 1: 100\n 7: 50\n !Attributes: 1\n";
    assert_ok(pg_profile_decode(&profile, pg_str_of(text), "text", NULL));
    struct pg_generate_options options = options_by_lines(1);
    options.preinliner.max_callee_size = 1;
    refine(&profile, &options);
    assert_int_equal(node_at(&profile, "main:3 @ parse")->attributes, PG_WAS_INLINED | PG_SHOULD_BE_INLINED);
}

/* The outer walk has no samples, so it takes those of the middle one, which then takes those of the innermost. */
TEST(recursion_below_a_context_without_samples_loses_nothing)
{
    PG_AUTO_PROFILE struct pg_profile profile = {0};
    assert_ok(pg_profile_decode(
        &profile, pg_str_of("[walk:1 @ walk]:2:2\n 1: 2\n[walk:1 @ walk:1 @ walk]:3:3\n 1: 3\n"), "text", NULL));
    struct pg_generate_options options = options_by_lines(1);
    refine(&profile, &options);
    assert_int_equal(count_contexts(&profile.root), 1);
    assert_node(&profile, "walk", "5 5, 1: 5");
}

static void grow_randomly(struct pg_profile *profile, uint64_t seed)
{
    uint32_t functions = 5 + random_below(&seed, 1500);
    for (uint32_t i = 0; i < functions; i++) {
        PG_AUTO_FREE char *name = pg_format("f%u", i);
        pg_names_intern(&profile->names, pg_str_of(name));
    }
    profile->kind.contexts = true;
    PG_AUTO_FREE pg_nodes nodes = {0};
    pg_vec_push(&nodes, &profile->root);
    for (uint32_t i = 0; i < 12000; i++) {
        struct pg_node *parent = nodes.items[random_below(&seed, i + 1)];
        uint32_t site = random_below(&seed, 3),
                 name = 1 + (parent->name * 7 + site + random_below(&seed, 4)) % functions;
        struct pg_node *node = pg_node_child(profile, parent, pg_location_of(site, 0), name);
        pg_vec_push(&nodes, node);
        if (random_below(&seed, 8)) {
            node->has_samples = true;
            node->total += *pg_node_line(profile, node, pg_location_of(random_below(&seed, 4), 0)) +=
                random_below(&seed, 14);
        }
    }
}

TEST(any_number_of_threads_gives_the_same_profile)
{
    for (uint64_t seed = 0; seed < 12; seed++) {
        PG_AUTO_FREE pg_buffer alone = {0};
        PG_AUTO_FREE pg_buffer together = {0};
        for (unsigned threads = 1; threads < 6; threads += 4) {
            PG_AUTO_PROFILE struct pg_profile profile = {0};
            grow_randomly(&profile, seed);
            struct pg_generate_options options = options_by_lines(threads);
            options.nest = seed % 2;
            options.duplicate_into_base = seed % 4 == 1;
            refine(&profile, &options);
            assert_ok(pg_profile_encode(&profile, &(struct pg_write_options){.format = PG_FORMAT_TEXT},
                                        threads == 1 ? &alone : &together));
        }
        assert_true(alone.count > 1000 && pg_str_equal(pg_buffer_str(&alone), pg_buffer_str(&together)));
    }
}

TEST_MAIN(cmocka_unit_test(hot_calls_keep_their_contexts_and_cold_ones_are_promoted),
          cmocka_unit_test(a_function_stops_growing_at_its_limit),
          cmocka_unit_test(a_large_callee_stays_out_of_line_and_inlines_its_own_calls),
          cmocka_unit_test(a_large_callee_is_inlined_if_the_sampled_build_inlined_it),
          cmocka_unit_test(recursion_below_a_context_without_samples_loses_nothing),
          cmocka_unit_test(any_number_of_threads_gives_the_same_profile))
