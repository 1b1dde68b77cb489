/* The statistics of a comparison, on simulated timings. */
#include "optimize/compare/compare.h"

#include <math.h>

#include "test.h"

enum { TRIALS = 1000 };

enum noise { NORMAL, DISTURBED, DRIFTING, SECOND_IS_SLOWER, COARSE_CLOCK, NOISE_KINDS };

struct machine {
    uint64_t seed, runs;
    enum noise noise;
    double spread, speedup, drift;
};

static double uniform(uint64_t *seed)
{
    return ((double)(random_next(seed) >> 11) + 0.5) / (double)(UINT64_C(1) << 53);
}

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(uniform(seed)));
    return radius * cos(2 * M_PI * uniform(seed));
}

static struct pg_error *simulate(void *context, enum pg_side side, struct pg_timed_run *ret)
{
    struct machine *machine = context;
    double seconds = exp(machine->spread * normal(&machine->seed)) / (side == PG_AFTER ? machine->speedup : 1);
    machine->drift += machine->spread * normal(&machine->seed);
    if (machine->noise == DISTURBED && random_below(&machine->seed, 10) == 0)
        seconds *= 1 + 3 * uniform(&machine->seed);
    if (machine->noise == DRIFTING)
        seconds *= exp(machine->drift);
    if (machine->noise == SECOND_IS_SLOWER && machine->runs % 2)
        seconds *= 1.03;
    if (machine->noise == COARSE_CLOCK)
        seconds = round(seconds * 500) / 500;
    machine->runs++;
    *ret = (struct pg_timed_run){.cost = seconds};
    return NULL;
}

/* The number of trials whose interval misses the true speed-up. */
static int misses(enum noise noise, double spread, double speedup, double budget_seconds)
{
    int missed = 0;
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        struct machine machine = {.seed = trial, .noise = noise, .spread = spread, .speedup = speedup};
        struct pg_compare_options options = {.budget_seconds = budget_seconds,
                                             .precision = 0.01,
                                             .confidence = 0.95,
                                             .seed = random_next(&machine.seed)};
        PG_AUTO_FREE struct pg_comparison result = {0};
        assert_ok(pg_compare(simulate, &machine, &options, &result));
        assert_true(budget_seconds > 0 ? result.is_narrow : result.pairs.count == PG_LEAST_PAIRS);
        missed += result.speedup.low > speedup || result.speedup.high < speedup;
    }
    return missed;
}

TEST(equal_variants_are_called_different_less_often_than_stated)
{
    for (enum noise noise = 0; noise < NOISE_KINDS; noise++)
        for (int spread = 5; spread <= 20; spread *= 2) {
            int missed = misses(noise, spread / 1000.0, 1, INFINITY);
            print_message("noise %d, spread %.1f%%: %d of %d\n", noise, spread / 10.0, missed, TRIALS);
            assert_in_range(missed, 0, TRIALS / 20);
        }
}

TEST(the_interval_holds_a_real_speedup)
{
    assert_in_range(misses(NORMAL, 0.02, 1.2, INFINITY), 1, TRIALS / 20);
    assert_in_range(misses(DISTURBED, 0.02, 0.9, INFINITY), 1, TRIALS / 20);
}

TEST(the_least_number_of_pairs_gives_an_honest_interval)
{
    assert_in_range(misses(NORMAL, 0.02, 1, 0), 1, TRIALS / 20);
}

TEST(student_bounds_are_those_of_the_tables)
{
    const struct {
        size_t degrees;
        double probability, bound;
    } table[] = {{1, 0.95, 12.706}, {2, 0.95, 4.303}, {3, 0.99, 5.841}, {10, 0.95, 2.228}, {1000, 0.95, 1.962}};
    for (size_t i = 0; i < PG_LENGTH(table); i++)
        assert_true(fabs(pg_student_bound(table[i].degrees, table[i].probability) - table[i].bound) < 0.001);
}

TEST(one_disturbed_run_does_not_move_the_estimate)
{
    const struct pg_timing_pair pairs[] = {{2, 1}, {2, 1}, {2, 9}, {2, 1}, {2, 1}};
    struct pg_speedup speedup = pg_speedup_estimate(pairs, PG_LENGTH(pairs), 0.95);
    assert_true(fabs(speedup.low - 2) < 1e-9 && fabs(speedup.high - 2) < 1e-9 && speedup.after == 1);
    assert_int_equal(pg_speedup_verdict(&speedup), PG_SPEED_FASTER);
}

TEST_MAIN(cmocka_unit_test(equal_variants_are_called_different_less_often_than_stated),
          cmocka_unit_test(the_interval_holds_a_real_speedup),
          cmocka_unit_test(the_least_number_of_pairs_gives_an_honest_interval),
          cmocka_unit_test(student_bounds_are_those_of_the_tables),
          cmocka_unit_test(one_disturbed_run_does_not_move_the_estimate))
