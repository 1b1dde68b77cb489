/* The pace and the bursts on a deterministic simulation. This file stands in for the emulator: a program is a cycle of
 * phases, each of which is a loop. The ticks, their costs and the errors of the timing model are simulated too. */
#include "record/software/pace.h"

#include <math.h>

#include "os/clock.h"
#include "record/software/timing.h"
#include "test.h"

enum { MAX_PHASES = 6, PHASE_SIZE = 0x100, TICK_COST = 50000, WINDOW_COST = 60000, START_COST = 30 * PG_MILLISECOND };

struct phase {
    uint32_t branches, duration; /* of one branch, by the model */
    double slowness;             /* the real time over the model's */
    uint32_t cost;               /* the nanoseconds for emulating a branch */
    enum pg_run_end obstacle;    /* after its last branch; 0 for none */
    uint32_t return_time;        /* the nanoseconds of a system call that count as user time */
};

struct pg_emulator {
    const struct phase *phases; /* they end with a zeroed one */
    size_t phase;
    uint32_t taken; /* of the phase's branches */
    uint64_t cost;
};

static struct pg_emulator simulated;

static uint64_t address_of(size_t phase)
{
    return (phase + 1) * PHASE_SIZE;
}

static size_t phase_after(size_t phase)
{
    return simulated.phases[phase + 1].branches ? phase + 1 : 0;
}

struct pg_run pg_emulator_run(struct pg_emulator *emulator, uint32_t limit)
{
    (void)limit;
    const struct phase *phase = &emulator->phases[emulator->phase];
    uint64_t from = address_of(emulator->phase) + 1;
    if (emulator->taken == phase->branches)
        return (struct pg_run){phase->obstacle, 0, from, from + 1};
    emulator->cost += phase->cost;
    if (++emulator->taken == phase->branches && !phase->obstacle) {
        emulator->phase = phase_after(emulator->phase);
        emulator->taken = 0;
    }
    return (struct pg_run){PG_RUN_JUMPED, phase->duration, from, address_of(emulator->phase)};
}

struct pg_error *pg_emulator_create(struct pg_emulator **ret)
{
    *ret = &simulated;
    return NULL;
}

void pg_emulator_destroy(struct pg_emulator *emulator)
{
    (void)emulator;
}

/* These three are for call stacks, which are not simulated. */
bool pg_emulator_is_near_return(struct pg_emulator *emulator)
{
    return !emulator;
}

void pg_code_maps_walk_stack(struct pg_code_maps *maps, struct pg_record_source source, struct pg_emulator *emulator,
                             struct pg_burst *burst)
{
    (void)maps, (void)source, (void)emulator, (void)burst;
}

void pg_code_maps_deinit(struct pg_code_maps *maps)
{
    (void)maps;
}

static double real_time_of(const struct phase *phase)
{
    return phase->branches * (phase->duration * PG_NANOSECONDS_PER_UNIT * phase->slowness);
}

static double cycle_time(const struct phase *phases)
{
    double time = 0;
    for (; phases->branches; phases++)
        time += real_time_of(phases) + phases->return_time;
    return time;
}

/* Puts the emulator where the program is at `time` in its cycle. Returns what pg_emulator_left_system_call would. */
static uint64_t start_at(double time)
{
    for (size_t i = 0;; i = phase_after(i)) {
        const struct phase *phase = &simulated.phases[i];
        if (time < real_time_of(phase)) {
            simulated =
                (struct pg_emulator){simulated.phases, i, (uint32_t)(time / real_time_of(phase) * phase->branches), 0};
            return 0;
        }
        time -= real_time_of(phase) + phase->return_time;
        if (time < 0) {
            simulated = (struct pg_emulator){simulated.phases, phase_after(i), 0, 0};
            return address_of(i) + 2;
        }
    }
}

struct result {
    double counted[MAX_PHASES]; /* the branches that the samples stand for, over those that ran */
    double rate, slowdown;
    double in_last_period; /* the share of the samples that have the same period as the last */
    double branches;       /* in a window, on average */
};

static void add_samples(struct result *result, const struct pg_bursts *bursts, uint64_t *period)
{
    PG_EACH (burst, &bursts->found) {
        result->rate++;
        result->in_last_period = burst->period == *period ? result->in_last_period + 1 : 1;
        *period = burst->period;
        for (size_t i = 1; i < burst->branch_count; i++)
            result->counted[burst->branches[i].from / PHASE_SIZE - 1] += (double)*period / (PG_BURST_BRANCHES - 1);
    }
}

static struct result simulate(const struct phase *phases, struct pg_record_options options, double seconds)
{
    static struct pg_pace pace;
    struct pg_bursts bursts = {0};
    struct result result = {0};
    unsigned short seed[3] = {1, 2, 3};
    uint64_t period = 0, windows = 0;
    simulated.phases = phases;
    pg_pace_init(&pace, &options);
    assert_ok(pg_bursts_init(&bursts, false, 1));
    pace.cost = START_COST;
    while (pg_seconds(pace.user_time) < seconds) {
        uint64_t time = pg_pace_select(&pace, pg_pace_best_period(&pace));
        if (time) {
            struct pg_burst_window window;
            pg_pace_window(&pace, start_at(erand48(seed) * cycle_time(phases)), time, &window);
            pg_bursts_take(&bursts, (struct pg_record_source){0}, &window);
            pg_pace_count_window(&pace, &window, &bursts);
            add_samples(&result, &bursts, &period);
            result.branches += (bursts.branches - result.branches) / (double)++windows;
        }
        pg_pace_charge(&pace, TICK_COST, time ? WINDOW_COST + simulated.cost : 0);
    }
    pg_bursts_deinit(&bursts);
    for (size_t i = 0; phases[i].branches; i++)
        result.counted[i] /= (double)pace.user_time / cycle_time(phases) * phases[i].branches;
    result.in_last_period /= result.rate;
    result.rate /= seconds;
    result.slowdown = (double)pace.cost / (double)pace.user_time;
    return result;
}

#define assert_between(value, least, most)                                                                             \
    do {                                                                                                               \
        double found = (value);                                                                                        \
        if (!(found >= (least) && found <= (most)))                                                                    \
            fail_msg("%s is %g", #value, found);                                                                       \
    } while (0)

static const struct pg_record_options defaults;

/* Long phases of fast and of slow code. */
static const struct phase ordinary[] = {{100000, 8, 1, .cost = 60}, {50000, 40, 1, .cost = 200}, {0}};

TEST(the_budget_holds_and_is_used)
{
    assert_between(simulate(ordinary, defaults, 10).slowdown, 0.04, 0.05);
    for (int overhead = 1; overhead <= 16; overhead *= 2)
        assert_between(100 * simulate(ordinary, (struct pg_record_options){.overhead = overhead}, 10).slowdown,
                       0.75 * overhead, overhead);
    static const struct phase costly[] = {{100000, 20, 1, .cost = 1500}, {0}};
    assert_between(simulate(costly, defaults, 10).slowdown, 0.04, 0.05);
}

TEST(windows_run_to_thousands_of_branches)
{
    assert_between(simulate(ordinary, defaults, 5).branches, 1000, 10000);
}

TEST(periods_are_true_at_any_rate_and_stay_equal)
{
    static const struct pg_record_options rates[] = {{0}, {.overhead = 2}, {.frequency = 500}, {.frequency = 10000}};
    for (size_t i = 0; i < PG_LENGTH(rates); i++) {
        struct result result = simulate(ordinary, rates[i], 20);
        assert_between(result.counted[0], 0.92, 1.08);
        assert_between(result.counted[1], 0.92, 1.08);
        assert_between(result.in_last_period, rates[i].frequency ? 0.8 : 1, 1);
        if (rates[i].frequency)
            assert_between(result.rate / (double)rates[i].frequency, 0.8, 1.2);
    }
}

TEST(phases_shorter_than_a_window_get_their_share_although_the_model_is_wrong)
{
    static const struct phase mixed[] = {{100, 20, 3, .cost = 100}, {100, 20, 1, .cost = 100}, {0}};
    struct result result = simulate(mixed, defaults, 10);
    assert_between(result.counted[0] / result.counted[1], 0.95, 1.05);
}

TEST(code_that_waits_for_memory_gets_no_extra_share)
{
    static const struct phase walks[] = {
        {10000, 20, 1, .cost = 30}, {10000, PG_CACHE_MISS_LATENCY, 1, .cost = 3000}, {0}};
    struct result result = simulate(walks, defaults, 60);
    assert_between(result.counted[0] / result.counted[1], 0.8, 1.25);
    assert_between(result.rate, 1000, 20000);
    assert_between(result.slowdown, 0.04, 0.05);
}

static void assert_even(struct result result, size_t count, double error)
{
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += result.counted[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        assert_between(result.counted[i] / mean, 1 - error, 1 + error);
    assert_between(result.rate, 500, 20000);
}

/* Four equal stages of a request, after which comes the obstacle. */
static struct result simulate_requests(uint32_t branches, enum pg_run_end obstacle, uint32_t return_time)
{
    struct phase stage = {branches, 16, 1, .cost = 50};
    struct phase phases[] = {stage, stage, stage, {branches, 16, 1, 50, obstacle, return_time}, {0}};
    return simulate(phases, defaults, 10);
}

TEST(code_after_a_system_call_gets_its_share)
{
    for (uint32_t branches = 100; branches <= 10000; branches *= 10)
        for (uint32_t return_time = 20; return_time <= 2000; return_time *= 10)
            assert_even(simulate_requests(branches, PG_RUN_AT_SYSCALL, return_time), 4, 0.15);
}

TEST(windows_get_shorter_where_nothing_resumes_them)
{
    assert_even(simulate_requests(1000, PG_RUN_AT_SYSCALL, 0), 4, 0.15);
    assert_even(simulate_requests(1000, PG_RUN_BLOCKED, 0), 4, 0.15);
}

TEST_MAIN(cmocka_unit_test(the_budget_holds_and_is_used), cmocka_unit_test(windows_run_to_thousands_of_branches),
          cmocka_unit_test(periods_are_true_at_any_rate_and_stay_equal),
          cmocka_unit_test(phases_shorter_than_a_window_get_their_share_although_the_model_is_wrong),
          cmocka_unit_test(code_that_waits_for_memory_gets_no_extra_share),
          cmocka_unit_test(code_after_a_system_call_gets_its_share),
          cmocka_unit_test(windows_get_shorter_where_nothing_resumes_them))
