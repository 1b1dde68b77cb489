#include "store/sum.h"

#include "test.h"

/* A day of a large host, in which one trace has three times the count of another. */
static void add_day(struct pg_build_sum *sum, uint64_t weight)
{
    const uint64_t samples = 4000000, events = UINT64_C(1) << 52;
    pg_build_sum_note(sum, 0, PG_DAY, (struct pg_periods){samples, events, 1}, weight);
    for (uint32_t trace = 1; trace <= 3; trace += 2)
        pg_wide_tally_add(&sum->lists[PG_STORED_TRACES], (struct pg_tally_key){trace, 0, 0},
                          (pg_wide)events * trace * weight);
}

TEST(a_fleet_has_more_events_than_64_bits_hold_and_keeps_its_counts)
{
    enum { DAYS = 30000 };
    PG_CLEANUP(pg_build_sum_deinit) struct pg_build_sum sum = {0};
    for (int day = 0; day < DAYS; day++)
        add_day(&sum, PG_FULL_WEIGHT);
    struct pg_periods periods = pg_build_sum_periods(&sum);
    assert_ok(pg_periods_check(periods, "the sum"));
    assert_int_equal(periods.samples, sum.samples);
    PG_EACH (trace, &sum.lists[PG_STORED_TRACES].all) {
        uint64_t in_events = pg_wide_divided(trace->count, pg_build_sum_divisor(&sum));
        double in_samples = (double)pg_count_divided(in_events, pg_periods_mean(periods));
        assert_in_range((uint64_t)(1e6 * in_samples / (double)(trace->key.from * sum.samples)), 999990, 1000010);
    }
}

TEST(a_weight_may_be_applied_early_or_late)
{
    for (uint64_t round = 0, seed = 1; round < 100; round++) {
        uint64_t weight = 1 + random_next(&seed) % PG_FULL_WEIGHT;
        PG_CLEANUP(pg_build_sum_deinit) struct pg_build_sum early = {0};
        PG_CLEANUP(pg_build_sum_deinit) struct pg_build_sum whole = {0};
        PG_CLEANUP(pg_build_sum_deinit) struct pg_build_sum late = {0};
        add_day(&early, weight);
        add_day(&whole, PG_FULL_WEIGHT);
        pg_build_sum_add(&late, &whole, weight);
        assert_int_equal(late.top_weight, early.top_weight);
        assert_true(late.weighted_samples == early.weighted_samples && late.weighted_events == early.weighted_events);
        assert_true(late.lists[PG_STORED_TRACES].all.items[1].count ==
                    early.lists[PG_STORED_TRACES].all.items[1].count);
    }
}

TEST_MAIN(cmocka_unit_test(a_fleet_has_more_events_than_64_bits_hold_and_keeps_its_counts),
          cmocka_unit_test(a_weight_may_be_applied_early_or_late))
