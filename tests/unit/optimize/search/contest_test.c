#include "optimize/search/contest.h"

#include <math.h>

#include "test.h"

/* A made-up machine. Each run's time has a log-normal noise, and the machine's speed drifts. */
struct machine {
    uint64_t seed;
    double noise, drift;
    double seconds[4][2]; /* by entrant and test; 0 stands for 1 */
    size_t runs[4], failing_run;
    double slowness, total;
    size_t winner; /* for time_pair */
};

static double normal(uint64_t *seed)
{
    double sum = -6;
    for (int i = 0; i < 12; i++)
        sum += random_below(seed, 1 << 20) / (double)(1 << 20);
    return sum;
}

static struct pg_error *run_entrant(void *context, size_t entrant, size_t test, struct pg_timed_run *ret)
{
    struct machine *machine = context;
    if (++machine->runs[entrant] == machine->failing_run)
        return pg_error_new(PG_ERROR_BAD_INPUT, "crashed");
    machine->slowness += machine->drift;
    double seconds = machine->seconds[entrant][test] > 0 ? machine->seconds[entrant][test] : 1;
    seconds *= exp(machine->noise * normal(&machine->seed) + machine->slowness);
    *ret = (struct pg_timed_run){.cost = seconds, .seconds = seconds};
    machine->total += seconds;
    return NULL;
}

static struct pg_contest contest_on(struct machine *machine)
{
    return (struct pg_contest){
        .entrants = 4,
        .tests = 1,
        .code_sizes = {1000, 1000, 1000, 1000},
        .task = run_entrant,
        .context = machine,
        .options = {.budget_seconds = 150, .precision = 0.01, .confidence = 0.95, .seed = machine->seed}};
}

static struct pg_contest_result hold(struct pg_contest contest)
{
    struct pg_contest_result result;
    assert_ok(pg_contest_hold(&contest, &result));
    return result;
}

enum { TRIALS = 200 };

/* In how many of the trials the entrant wins. */
static size_t count_wins(struct machine model, struct pg_contest contest, size_t entrant)
{
    size_t wins = 0;
    for (uint64_t seed = 1; seed <= TRIALS; seed++) {
        struct machine machine = model;
        contest.context = &machine;
        contest.options.seed = machine.seed = seed * 7919;
        wins += hold(contest).winner == entrant;
    }
    return wins;
}

TEST(among_equals_the_default_stays_whatever_the_noise_and_the_drift)
{
    static const struct machine machines[] = {{.noise = 0.005}, {.noise = 0.2}, {.noise = 0.02, .drift = 0.004}};
    for (size_t i = 0; i < PG_LENGTH(machines); i++) {
        struct machine machine = machines[i];
        assert_in_range(count_wins(machine, contest_on(&machine), 0), TRIALS * 95 / 100, TRIALS);
    }
}

TEST(the_fastest_wins_unless_its_gain_is_too_small_to_trust)
{
    struct machine machine = {.noise = 0.015, .seconds = {{1}, {0.98}, {0.95}, {1.1}}};
    assert_in_range(count_wins(machine, contest_on(&machine), 2), TRIALS * 98 / 100, TRIALS);
    machine = (struct machine){.noise = 0.001, .seconds = {{1}, {0.994}}};
    assert_int_equal(count_wins(machine, contest_on(&machine), 0), TRIALS);
}

TEST(a_gain_must_exceed_the_difference_between_the_default_and_its_duplicate)
{
    size_t refused = 0;
    for (uint64_t seed = 1; seed <= TRIALS; seed++) {
        struct machine machine = {.seed = seed, .noise = 0.1};
        struct pg_contest contest = contest_on(&machine);
        contest.entrants = 2;
        contest.options.confidence = 0.01;
        struct pg_contest_result result = hold(contest);
        bool is_within_noise = log(result.speedups[1].ratio) < fabs(log(result.speedups[0].ratio));
        assert_false(is_within_noise && result.winner);
        refused += is_within_noise && result.speedups[1].low > 1 && result.speedups[1].ratio > 1.01;
    }
    assert_int_not_equal(refused, 0);
}

TEST(smaller_code_wins_a_tie_but_no_more)
{
    struct machine machine = {.noise = 0.003, .seconds = {{1}, {1}, {1}, {1.02}}};
    struct pg_contest contest = contest_on(&machine);
    memcpy(contest.code_sizes, (uint64_t[]){1000, 900, 800, 500}, 4 * sizeof(uint64_t));
    assert_in_range(count_wins(machine, contest, 2), TRIALS * 98 / 100, TRIALS);

    machine.seconds[0][0] = machine.seconds[2][0] = 1.05;
    assert_int_equal(count_wins(machine, contest, 1), TRIALS);

    /* Timings that could hide a large loss show no tie. */
    machine = (struct machine){.noise = 0.2, .seconds = {{1}, {1.05}, {1.05}, {1.05}}};
    assert_in_range(count_wins(machine, contest, 0), TRIALS * 97 / 100, TRIALS);
}

TEST(no_gain_on_one_test_makes_up_for_a_loss_on_another)
{
    struct machine machine = {.noise = 0.005, .seconds = {{1, 1}, {0.5, 1.05}, {0.9, 1}}};
    struct pg_contest contest = contest_on(&machine);
    contest.tests = 2;
    assert_in_range(count_wins(machine, contest, 2), TRIALS * 98 / 100, TRIALS);
}

TEST(the_budget_holds_and_a_loser_stops_running)
{
    struct machine machine = {.seed = 1, .noise = 0.1, .seconds = {{1}, {2}}};
    struct pg_contest_result result = hold(contest_on(&machine));
    assert_in_range((uint64_t)machine.total, 150, 156);
    assert_int_equal(machine.runs[0], 2 * result.rounds);
    assert_int_equal(machine.runs[1], 12);
    assert_int_equal(machine.runs[2], result.rounds);

    machine = (struct machine){.seed = 1, .noise = 0.1};
    struct pg_contest contest = contest_on(&machine);
    contest.options.budget_seconds = 0;
    assert_int_equal(hold(contest).rounds, PG_LEAST_PAIRS);

    machine = (struct machine){.seed = 1, .noise = 0.001};
    assert_int_equal(hold(contest_on(&machine)).rounds, 12);
}

TEST(an_error_ends_the_contest)
{
    struct machine machine = {.failing_run = 5};
    struct pg_contest contest = contest_on(&machine);
    assert_fails(pg_contest_hold(&contest, &(struct pg_contest_result){0}), "crashed");
    assert_int_equal(machine.runs[0], 5);
}

/* The baseline is as fast as entrant 0. */
static struct pg_error *time_pair(void *context, enum pg_side side, struct pg_timed_run *ret)
{
    const struct machine *machine = context;
    return run_entrant(context, side == PG_AFTER ? machine->winner : 0, 0, ret);
}

TEST(among_equals_the_winners_own_timings_flatter_it_and_fresh_ones_do_not)
{
    double flattering = 0, fresh = 0;
    size_t upsets = 0;
    for (uint64_t seed = 1; seed <= 5 * (uint64_t)TRIALS; seed++) {
        struct machine machine = {.seed = seed, .noise = 0.05};
        struct pg_contest contest = contest_on(&machine);
        contest.options.confidence = 0.1;
        contest.options.budget_seconds = 40;
        struct pg_contest_result result = hold(contest);
        if (!result.winner)
            continue;
        machine.winner = result.winner;
        PG_AUTO_FREE struct pg_comparison comparison = {0};
        struct pg_compare_options timing = {.budget_seconds = INFINITY, .precision = 1, .confidence = 0.95};
        assert_ok(pg_compare(time_pair, &machine, &timing, &comparison));
        flattering += log(result.speedups[result.winner].ratio);
        fresh += log(comparison.speedup.ratio);
        upsets++;
    }
    assert_in_range(upsets, 100, 400);
    assert_true(flattering / (double)upsets > 0.03);
    assert_true(fabs(fresh / (double)upsets) < 0.005);
}

TEST_MAIN(cmocka_unit_test(among_equals_the_default_stays_whatever_the_noise_and_the_drift),
          cmocka_unit_test(the_fastest_wins_unless_its_gain_is_too_small_to_trust),
          cmocka_unit_test(a_gain_must_exceed_the_difference_between_the_default_and_its_duplicate),
          cmocka_unit_test(smaller_code_wins_a_tie_but_no_more),
          cmocka_unit_test(no_gain_on_one_test_makes_up_for_a_loss_on_another),
          cmocka_unit_test(the_budget_holds_and_a_loser_stops_running), cmocka_unit_test(an_error_ends_the_contest),
          cmocka_unit_test(among_equals_the_winners_own_timings_flatter_it_and_fresh_ones_do_not))
