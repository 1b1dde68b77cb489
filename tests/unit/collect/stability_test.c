#include "collect/stability.h"

#include "test.h"

enum { DEPTH = 32, LOAD_ADDRESS = 0x55550000, TEXT_BASE = 0x1000 };

/* The stability of samples whose branches go round `targets` targets, each starting where the last one ended. */
static double stability_of(uint32_t samples, uint32_t targets, uint64_t repeats)
{
    const struct pg_text text = {TEXT_BASE, 0x10000};
    const struct pg_image image = {.start = LOAD_ADDRESS + TEXT_BASE, .size = text.size, .bias = LOAD_ADDRESS};
    struct pg_branch branches[DEPTH] = {0};
    const struct pg_batch batch = {.branches.items = branches};
    const struct pg_sample sample = {.repeats = repeats, .branch_count = DEPTH};
    PG_CLEANUP(pg_target_sums_deinit) struct pg_target_sums excess = {0};
    PG_AUTO_COUNTERS struct pg_counters counters = {0};
    for (uint32_t i = 0; i < samples * DEPTH; i++) {
        branches[i % DEPTH].to = image.start + i % targets;
        pg_counter_add(&counters.branches, i % 3, 0, i % targets, repeats);
        if (i % DEPTH == DEPTH - 1)
            pg_loop_excess_add(&excess, &batch, &sample, repeats, &(struct pg_placement){&image, 1, 0}, &text);
    }
    return pg_stability_share(pg_stability_measure(&counters, &excess));
}

TEST(the_examples_of_the_header)
{
    assert_float_equal(stability_of(100, 1, 1), 0.92, 0.005);
    assert_float_equal(stability_of(100, 800, 1), 0.5, 0.005);
}

TEST(one_sample_is_never_enough)
{
    assert_true(stability_of(1, 1, 1) < 0.25);
    assert_true(stability_of(1, DEPTH, 1) == 0);
}

TEST(a_repeated_sample_counts_as_many)
{
    assert_true(stability_of(1, 1, 100) == stability_of(100, 1, 1));
    double saturated = stability_of(4, 1, UINT64_MAX);
    assert_true(saturated > 0.999 && saturated <= 1);
}

TEST_MAIN(cmocka_unit_test(the_examples_of_the_header), cmocka_unit_test(one_sample_is_never_enough),
          cmocka_unit_test(a_repeated_sample_counts_as_many))
