#include "optimize/search/contest.h"

#include <math.h>

/* A few timings can agree by chance, so nothing is settled before this many rounds. */
enum { ROUNDS_TO_SETTLE = 12 };

/* Two builds of equal merit differ by about this much, through the alignment of their code. Such a gain would not carry
 * over to another input. */
static const double least_gain = 1.01;

/* A build ties with another if its estimate and the low end of its interval reach these. */
static const double least_tied_ratio = 0.995, least_tied_low = 0.98;

/* On a tie, this much less code is worth one more build. */
static const double smaller_code = 0.95;

/* The runs of one entrant, or of the default's duplicate. */
struct series {
    PG_VEC(double) costs; /* by round, and then by test */
    bool has_lost;        /* it is measurably slower than the default, and runs no more */
};

struct standings {
    const struct pg_contest *contest;
    struct series series[PG_MAX_ENTRANTS + 1]; /* the duplicate's follows those of the entrants */
    size_t rounds;
    double seconds;
    unsigned short random_state[3];
};

static void standings_deinit(struct standings *standings)
{
    for (size_t i = 0; i < PG_LENGTH(standings->series); i++)
        free(standings->series[i].costs.items);
}

struct test_range {
    size_t first, count;
};

static double cost_in_round(const struct standings *standings, size_t series, size_t round, struct test_range tests)
{
    const double *costs = standings->series[series].costs.items + round * standings->contest->tests + tests.first;
    double sum = 0;
    for (size_t i = 0; i < tests.count; i++)
        sum += log(costs[i]);
    return exp(sum / (double)tests.count);
}

/* Against any other build, the default counts with both of its series. */
static struct pg_speedup speedup_over(const struct standings *standings, size_t reference, size_t series,
                                      struct test_range tests)
{
    const struct pg_contest *contest = standings->contest;
    size_t duplicate = contest->entrants;
    size_t rounds =
        PG_MIN(standings->series[reference].costs.count, standings->series[series].costs.count) / contest->tests;
    PG_AUTO_FREE struct pg_timing_pair *pairs = pg_alloc(rounds, sizeof *pairs);
    for (size_t round = 0; round < rounds; round++) {
        double before = cost_in_round(standings, reference, round, tests);
        if (reference == 0 && series != duplicate)
            before = sqrt(before * cost_in_round(standings, duplicate, round, tests));
        pairs[round] = (struct pg_timing_pair){before, cost_in_round(standings, series, round, tests)};
    }
    return pg_speedup_estimate(pairs, rounds, contest->options.confidence);
}

static struct pg_speedup overall_speedup(const struct standings *standings, size_t reference, size_t series)
{
    return speedup_over(standings, reference, series, (struct test_range){0, standings->contest->tests});
}

static bool is_slower_on_a_test(const struct standings *standings, size_t reference, size_t series)
{
    for (size_t test = 0; test < standings->contest->tests; test++) {
        struct pg_speedup speedup = speedup_over(standings, reference, series, (struct test_range){test, 1});
        if (pg_speedup_verdict(&speedup) == PG_SPEED_SLOWER && speedup.ratio < least_tied_ratio)
            return true;
    }
    return false;
}

static struct pg_error *play_round(struct standings *standings)
{
    const struct pg_contest *contest = standings->contest;
    for (size_t test = 0; test < contest->tests; test++) {
        size_t order[PG_MAX_ENTRANTS + 1], count = 0;
        for (size_t series = 0; series <= contest->entrants; series++) {
            if (standings->series[series].has_lost)
                continue;
            size_t place = (size_t)nrand48(standings->random_state) % (count + 1);
            order[count] = series;
            order[count++] = order[place];
            order[place] = series;
        }
        for (size_t i = 0; i < count; i++) {
            struct pg_timed_run run = {0};
            PG_TRY(contest->task(contest->context, order[i] < contest->entrants ? order[i] : 0, test, &run));
            pg_vec_push(&standings->series[order[i]].costs, run.cost);
            standings->seconds += run.seconds;
        }
    }
    standings->rounds++;
    return NULL;
}

/* Takes out the builds that have lost, and returns whether the speed of the others is known well enough. */
static bool is_settled(struct standings *standings)
{
    bool settled = true;
    for (size_t entrant = 1; entrant < standings->contest->entrants; entrant++) {
        struct series *series = &standings->series[entrant];
        struct pg_speedup speedup = overall_speedup(standings, 0, entrant);
        series->has_lost |= speedup.high < least_tied_ratio;
        settled &= series->has_lost || speedup.high <= speedup.ratio * (1 + standings->contest->options.precision);
    }
    return settled;
}

static size_t find_fastest(const struct standings *standings, const struct pg_speedup *speedups)
{
    double noise = fmax(speedups[0].ratio, 1 / speedups[0].ratio), best = fmax(least_gain, noise);
    size_t fastest = 0;
    for (size_t entrant = 1; entrant < standings->contest->entrants; entrant++)
        if (pg_speedup_verdict(&speedups[entrant]) == PG_SPEED_FASTER && speedups[entrant].ratio > best &&
            !is_slower_on_a_test(standings, 0, entrant)) {
            best = speedups[entrant].ratio;
            fastest = entrant;
        }
    return fastest;
}

static size_t find_smallest_tie(const struct standings *standings, size_t fastest)
{
    const uint64_t *sizes = standings->contest->code_sizes;
    size_t smallest = fastest;
    for (size_t entrant = 0; entrant < standings->contest->entrants; entrant++) {
        if ((double)sizes[entrant] > smaller_code * (double)sizes[fastest] || sizes[entrant] >= sizes[smallest])
            continue;
        struct pg_speedup speedup = overall_speedup(standings, fastest, entrant);
        if (speedup.ratio >= least_tied_ratio && speedup.low >= least_tied_low &&
            !is_slower_on_a_test(standings, fastest, entrant))
            smallest = entrant;
    }
    return smallest;
}

struct pg_error *pg_contest_hold(const struct pg_contest *contest, struct pg_contest_result *ret)
{
    uint64_t seed = contest->options.seed;
    PG_CLEANUP(standings_deinit) struct standings standings = {
        .contest = contest,
        .random_state = {(unsigned short)(seed >> 32), (unsigned short)(seed >> 16), (unsigned short)seed}};
    size_t next_look = contest->options.run.metric == PG_METRIC_INSTRUCTIONS ? PG_LEAST_PAIRS : ROUNDS_TO_SETTLE;
    while (standings.rounds < PG_LEAST_PAIRS || standings.seconds < contest->options.budget_seconds) {
        PG_TRY(play_round(&standings));
        if (standings.rounds < next_look)
            continue;
        if (is_settled(&standings))
            break;
        next_look += PG_MAX(next_look / 4, 1);
    }
    ret->rounds = standings.rounds;
    for (size_t entrant = 0; entrant < contest->entrants; entrant++)
        ret->speedups[entrant] = overall_speedup(&standings, 0, entrant ?: contest->entrants);
    ret->winner = find_smallest_tie(&standings, find_fastest(&standings, ret->speedups));
    return NULL;
}
