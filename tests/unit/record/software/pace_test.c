#include "record/software/pace.h"
#include "test.h"

enum { TID = 1234, MICROSECOND = 1000 };

static struct pg_pace pace;

/* Counts a window in which code with a branch every 10 units of time ran for `duration`. */
static void count(struct pg_burst_window window, uint32_t duration, enum pg_run_end end)
{
    static uint64_t seed;
    uint32_t branches = (duration + random_below(&seed, 10)) / 10;
    pg_pace_count_window(&pace, TID, window,
                         &(struct pg_bursts){.duration = duration, .branches = branches, .end = end});
}

static double expected_bursts(struct pg_burst_window window)
{
    return window.length / 10.0 / window.stride;
}

static void start(struct pg_record_options options)
{
    pg_pace_init(&pace, &options);
    for (int i = 0; i < 1000; i++)
        count(pg_pace_window(&pace, 1), pg_pace_window(&pace, 1).length, PG_RUN_AT_LIMIT);
}

TEST(a_frequency_is_met_by_ticks_and_bursts_together)
{
    static const uint64_t frequencies[] = {1, 99, 1000, 4000, 50000};
    for (size_t i = 0; i < PG_LENGTH(frequencies); i++) {
        start((struct pg_record_options){.frequency = frequencies[i]});
        double rate = expected_bursts(pg_pace_window(&pace, 1)) / pg_seconds(pace.period);
        assert_float_equal((float)(rate / (double)frequencies[i]), 1, 0.02F);
        assert_true(pace.period >= UINT64_C(199) * MICROSECOND);
    }
}

TEST(a_tick_that_stands_for_three_gives_three_times_the_bursts)
{
    start((struct pg_record_options){0});
    double one = expected_bursts(pg_pace_window(&pace, 1));
    assert_true(one >= 1);
    assert_float_equal((float)(expected_bursts(pg_pace_window(&pace, 3)) / one), 3, 0.06F);
}

TEST(a_smaller_spread_gives_the_same_bursts_from_a_shorter_window)
{
    start((struct pg_record_options){.frequency = 4000});
    struct pg_burst_window wide = pg_pace_window(&pace, 1);
    pace.possible_spread = 2;
    struct pg_burst_window narrow = pg_pace_window(&pace, 1);
    assert_float_equal((float)wide.length / (float)narrow.length, 8, 0.01F);
    assert_float_equal((float)(expected_bursts(narrow) / expected_bursts(wide)), 1, 0.01F);
}

TEST(the_share_of_used_ticks_keeps_the_cost_within_the_budget)
{
    start((struct pg_record_options){.overhead = 10});
    assert_true(pg_pace_share(&pace) == 1);
    for (int i = 0; i < 1000; i++)
        pg_pace_charge(&pace, UINT64_C(40) * MICROSECOND, UINT64_C(200) * MICROSECOND);
    double cost = (double)pace.tick_cost + pg_pace_share(&pace) * (double)pace.use_cost;
    assert_float_equal((float)(cost / (double)pace.period), 0.1F, 0.001F);

    /* A server's time in the kernel counts towards the budget. */
    pg_pace_note_cpu_time(&pace, 4 * pace.period * pg_pace_ticks(&pace));
    assert_true(pg_pace_share(&pace) == 1);
}

TEST(a_timer_waits_for_as_many_periods_as_its_cost_takes)
{
    start((struct pg_record_options){0});
    assert_int_equal(pg_pace_affordable_weight(&pace), 1);
    for (int i = 0; i < 1000; i++)
        pg_pace_charge(&pace, pace.period / 4, 0);
    assert_int_equal(pg_pace_affordable_weight(&pace), 3);
}

TEST(what_a_system_call_cuts_off_is_taken_up_once_and_by_the_same_thread)
{
    start((struct pg_record_options){.frequency = 1000});
    assert_int_equal(pg_pace_resumed_window(&pace, TID).length, 0);
    struct pg_burst_window window = pg_pace_window(&pace, 1);
    count(window, window.length - 500, PG_RUN_AT_SYSCALL);
    assert_int_equal(pg_pace_resumed_window(&pace, TID + 1).length, 0);
    assert_int_equal(pg_pace_resumed_window(&pace, TID).length, 500);
    count(pg_pace_resumed_window(&pace, TID), 200, PG_RUN_AT_SYSCALL);
    assert_int_equal(pg_pace_resumed_window(&pace, TID).length, 300);
    count(pg_pace_resumed_window(&pace, TID), 300, PG_RUN_AT_LIMIT);
    assert_int_equal(pg_pace_resumed_window(&pace, TID).length, 0);
    assert_int_equal(pace.lost_duration, 0);

    count(window, window.length - 400, PG_RUN_AT_SYSCALL);
    count(window, window.length - 100, PG_RUN_AT_SYSCALL);
    assert_int_equal(pg_pace_resumed_window(&pace, TID).length, 400);
    count(pg_pace_resumed_window(&pace, TID), 400, PG_RUN_AT_LIMIT);
    assert_int_equal(pg_pace_resumed_window(&pace, TID).length, 100);
}

TEST(windows_shrink_until_little_of_them_is_cut_off)
{
    enum { DISTANCE = 8000 }; /* between two system calls */
    uint64_t seed = 1;
    pg_pace_init(&pace, &(struct pg_record_options){.frequency = 1000});
    for (int i = 0; i < 20000; i++) {
        struct pg_burst_window window = pg_pace_window(&pace, 1);
        uint32_t left = random_below(&seed, DISTANCE);
        count(window, PG_MIN(left, window.length), left < window.length ? PG_RUN_AT_SYSCALL : PG_RUN_AT_LIMIT);
    }
    assert_in_range(pg_pace_window(&pace, 1).length, DISTANCE / 40, DISTANCE / 10);
    assert_float_equal((float)(expected_bursts(pg_pace_window(&pace, 1)) / pg_seconds(pace.period)), 1000, 20);
}

TEST_MAIN(cmocka_unit_test(a_frequency_is_met_by_ticks_and_bursts_together),
          cmocka_unit_test(a_tick_that_stands_for_three_gives_three_times_the_bursts),
          cmocka_unit_test(a_smaller_spread_gives_the_same_bursts_from_a_shorter_window),
          cmocka_unit_test(the_share_of_used_ticks_keeps_the_cost_within_the_budget),
          cmocka_unit_test(a_timer_waits_for_as_many_periods_as_its_cost_takes),
          cmocka_unit_test(what_a_system_call_cuts_off_is_taken_up_once_and_by_the_same_thread),
          cmocka_unit_test(windows_shrink_until_little_of_them_is_cut_off))
