#include "optimize/verdict.h"

#include "os/cleanup.h"
#include "test.h"

static void add_run(struct pg_output_history *history, enum pg_side side, const char *text, int status)
{
    PG_AUTO_FCLOSE FILE *file = tmpfile();
    assert_true(file && fputs(text, file) >= 0 && fflush(file) == 0);
    PG_AUTO_FREE struct pg_printed printed = {0};
    pg_printed_read(&printed, file);
    pg_output_history_add(history, side, &printed, status);
}

/* Each run is "B" for the baseline or "O" for the optimised build, its status as one digit, and its output. */
static bool differs(const char *const *runs)
{
    PG_AUTO_FREE struct pg_output_history history = {0};
    for (; *runs; runs++)
        add_run(&history, **runs == 'B' ? PG_BEFORE : PG_AFTER, *runs + 2, (*runs)[1] - '0');
    return pg_output_history_differs(&history);
}

#define DIFFERS(...) differs((const char *const[]){__VA_ARGS__, NULL})

TEST(a_steady_output_must_be_equal_in_every_run)
{
    assert_false(DIFFERS("B0a\nb\n", "B0a\nb\n", "O0a\nb\n"));
    assert_false(DIFFERS("B0", "O0"));
    assert_true(DIFFERS("B0a\nb\n", "O0b\na\n"));
    assert_true(DIFFERS("B0a\n", "O0a\nb\n"));
    assert_true(DIFFERS("B0a\n", "O0a"));
    assert_true(DIFFERS("B0a", "O0a", "O0a", "O0b", "O0a"));
}

TEST(a_varying_output_is_judged_by_its_steady_lines)
{
    assert_false(DIFFERS("B01 s\nsum 7\n", "B02 s\nsum 7\n", "O03 s\nsum 7\n"));
    assert_false(DIFFERS("B0a\nb\n", "B0b\na\n", "O0a\nb\n"));
    assert_true(DIFFERS("B01 s\nsum 7\n", "B02 s\nsum 7\n", "O03 s\nsum 8\n"));
    assert_true(DIFFERS("B01 s\nsum 7", "B02 s\nsum 7", "O03 s\n"));
    assert_false(DIFFERS("B01\nrounded 5\n", "B02\nrounded 5\n", "O03\nrounded 4\n", "O04\nrounded 5\n"));
}

TEST(a_later_run_of_the_baseline_can_clear_the_optimised_build)
{
    assert_true(DIFFERS("B09:59\n", "B09:59\n", "O010:00\n"));
    assert_false(DIFFERS("B09:59\n", "B09:59\n", "O010:00\n", "B010:00\n"));
}

TEST(the_status_counts_even_if_the_output_varies)
{
    assert_true(DIFFERS("B01", "B02", "O13"));
    assert_false(DIFFERS("B11", "B12", "O13"));
    assert_false(DIFFERS("B0", "B1", "O1"));
}

TEST(a_restart_forgets_only_the_optimised_runs)
{
    PG_AUTO_FREE struct pg_output_history history = {0};
    add_run(&history, PG_BEFORE, "1\nsum\n", 0);
    add_run(&history, PG_BEFORE, "2\nsum\n", 0);
    add_run(&history, PG_AFTER, "3\n", 1);
    pg_output_history_restart(&history);
    add_run(&history, PG_AFTER, "4\nsum\n", 0);
    assert_false(pg_output_history_differs(&history));
    pg_output_history_restart(&history);
    add_run(&history, PG_AFTER, "5\n", 0);
    assert_true(pg_output_history_differs(&history));
}

static enum pg_outcome judge_one(double low, double high, double least_ratio)
{
    size_t worst;
    return pg_judge_speedups(&(struct pg_speedup){.ratio = (low + high) / 2, .low = low, .high = high}, 1, least_ratio,
                             &worst);
}

TEST(a_tie_keeps_the_build_and_a_loss_does_not)
{
    assert_int_equal(judge_one(1.1, 1.2, 0), PG_OUTCOME_KEPT);
    assert_int_equal(judge_one(0.5, 1.0, 0), PG_OUTCOME_KEPT);
    assert_int_equal(judge_one(0.98, 0.99, 0), PG_OUTCOME_SLOWER);
    assert_int_equal(judge_one(0.98, 0.99, 0.9), PG_OUTCOME_SLOWER);
    assert_int_equal(judge_one(1.05, 1.2, 1.05), PG_OUTCOME_KEPT);
    assert_int_equal(judge_one(1.04, 1.2, 1.05), PG_OUTCOME_BELOW_MINIMUM);
}

TEST(a_build_stays_exactly_if_every_test_alone_would_keep_it)
{
    uint64_t seed = 23;
    for (int round = 0; round < 2000; round++) {
        struct pg_speedup speedups[4];
        size_t count = 1 + random_below(&seed, PG_LENGTH(speedups)), worst;
        double least_ratio = random_below(&seed, 2) ? 0 : 0.9 + random_below(&seed, 20) / 100.0;
        bool is_slower = false, is_below = false;
        for (size_t i = 0; i < count; i++) {
            double low = 0.85 + random_below(&seed, 40) / 100.0, high = low + random_below(&seed, 20) / 100.0;
            speedups[i] = (struct pg_speedup){.ratio = (low + high) / 2, .low = low, .high = high};
            is_slower |= high < 1;
            is_below |= low < least_ratio;
        }
        enum pg_outcome outcome = pg_judge_speedups(speedups, count, least_ratio, &worst);
        assert_int_equal(outcome == PG_OUTCOME_SLOWER, is_slower);
        assert_int_equal(outcome == PG_OUTCOME_KEPT, !is_slower && !is_below);
        assert_int_equal(judge_one(speedups[worst].low, speedups[worst].high, least_ratio), outcome);
    }
}

TEST_MAIN(cmocka_unit_test(a_steady_output_must_be_equal_in_every_run),
          cmocka_unit_test(a_varying_output_is_judged_by_its_steady_lines),
          cmocka_unit_test(a_later_run_of_the_baseline_can_clear_the_optimised_build),
          cmocka_unit_test(the_status_counts_even_if_the_output_varies),
          cmocka_unit_test(a_restart_forgets_only_the_optimised_runs),
          cmocka_unit_test(a_tie_keeps_the_build_and_a_loss_does_not),
          cmocka_unit_test(a_build_stays_exactly_if_every_test_alone_would_keep_it))
