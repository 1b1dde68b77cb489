#include "optimize/compare/compare.h"

#include <sys/wait.h>

#include "base/phases.h"

/* A few timings can agree by chance, so an interval does not count as narrow before this many. */
enum { PAIRS_FOR_NARROW = 12 };

/* Counts of instructions can repeat exactly, and yet change with trifles such as the length of a path. Their interval
 * reaches at least this far to each side of the estimate. */
static const double LEAST_INSTRUCTION_MARGIN = 0.001;

/* Statuses are numbered as the shell does it, with 128 added to the number of a signal. */
enum { STATUS_KINDS = 256 };

struct contest {
    pg_timed_task *task;
    void *context;
    const struct pg_compare_options *options;
    struct pg_comparison *result;
    double started;
    uint64_t first_hashes[2];
    bool had_status[2][STATUS_KINDS];
};

static struct pg_error *run_side(struct contest *contest, enum pg_side side, struct pg_timed_run *ret)
{
    PG_TRY(contest->task(contest->context, side, ret));
    contest->had_status[side][WIFEXITED(ret->status) ? WEXITSTATUS(ret->status) : 128 + WTERMSIG(ret->status)] = true;
    return NULL;
}

static void compare_statuses(const struct contest *contest)
{
    for (int kind = 0; kind < STATUS_KINDS; kind++)
        if (contest->had_status[PG_AFTER][kind] && !contest->had_status[PG_BEFORE][kind]) {
            contest->result->status_differs = true;
            contest->result->odd_status = kind;
        }
}

static size_t pairs_for_narrow(const struct contest *contest)
{
    return contest->options->run.metric == PG_METRIC_INSTRUCTIONS ? PG_LEAST_PAIRS : PAIRS_FOR_NARROW;
}

static struct pg_error *warm_up(struct contest *contest, enum pg_side side)
{
    struct pg_timed_run run;
    PG_TRY(run_side(contest, side, &run));
    contest->first_hashes[side] = run.output_hash;
    return NULL;
}

static struct pg_error *time_side(struct contest *contest, enum pg_side side, struct pg_timing_pair *pair)
{
    struct pg_timed_run run;
    PG_TRY(run_side(contest, side, &run));
    *(side == PG_BEFORE ? &pair->before : &pair->after) = run.cost;
    contest->result->output_varies |= run.output_hash != contest->first_hashes[side];
    return NULL;
}

static bool wants_more(const struct contest *contest, double budget_seconds)
{
    return contest->result->pairs.count < PG_LEAST_PAIRS || pg_seconds_now() - contest->started < budget_seconds;
}

static void estimate(struct contest *contest)
{
    struct pg_comparison *result = contest->result;
    result->speedup = pg_speedup_estimate(result->pairs.items, result->pairs.count, contest->options->confidence);
    result->is_narrow = result->pairs.count >= pairs_for_narrow(contest) &&
                        result->speedup.high <= result->speedup.ratio * (1 + contest->options->precision);
    if (contest->options->run.metric == PG_METRIC_INSTRUCTIONS) {
        struct pg_speedup *speedup = &result->speedup;
        speedup->low = PG_MIN(speedup->low, speedup->ratio / (1 + LEAST_INSTRUCTION_MARGIN));
        speedup->high = PG_MAX(speedup->high, speedup->ratio * (1 + LEAST_INSTRUCTION_MARGIN));
    }
}

static struct pg_error *take_turns(struct contest *contest)
{
    struct pg_comparison *result = contest->result;
    uint64_t seed = contest->options->seed;
    unsigned short random_state[] = {(unsigned short)(seed >> 32), (unsigned short)(seed >> 16), (unsigned short)seed};
    PG_TRY(warm_up(contest, PG_BEFORE));
    PG_TRY(warm_up(contest, PG_AFTER));
    size_t next_look = pairs_for_narrow(contest);
    bool after_is_first = false;
    while (!result->is_narrow && wants_more(contest, contest->options->budget_seconds)) {
        after_is_first = result->pairs.count % 2 ? !after_is_first : erand48(random_state) < 0.5;
        struct pg_timing_pair pair = {0};
        PG_TRY(time_side(contest, after_is_first ? PG_AFTER : PG_BEFORE, &pair));
        PG_TRY(time_side(contest, after_is_first ? PG_BEFORE : PG_AFTER, &pair));
        pg_vec_push(&result->pairs, pair);
        if (result->pairs.count == next_look) {
            estimate(contest);
            next_look += PG_MAX(next_look / 8 * 2, 1);
        }
    }
    return NULL;
}

static struct pg_error *go_one_after_the_other(struct contest *contest)
{
    struct pg_comparison *result = contest->result;
    PG_TRY(warm_up(contest, PG_BEFORE));
    for (contest->started = pg_seconds_now(); wants_more(contest, contest->options->budget_seconds / 2);) {
        struct pg_timing_pair pair = {0};
        PG_TRY(time_side(contest, PG_BEFORE, &pair));
        pg_vec_push(&result->pairs, pair);
    }
    PG_TRY(warm_up(contest, PG_AFTER));
    PG_EACH (pair, &result->pairs)
        PG_TRY(time_side(contest, PG_AFTER, pair));
    return NULL;
}

struct pg_error *pg_compare(pg_timed_task *task, void *context, const struct pg_compare_options *options,
                            struct pg_comparison *ret)
{
    struct contest contest = {
        .task = task, .context = context, .options = options, .result = ret, .started = pg_seconds_now()};
    PG_TRY(options->one_after_the_other ? go_one_after_the_other(&contest) : take_turns(&contest));
    estimate(&contest);
    compare_statuses(&contest);
    ret->output_differs = contest.first_hashes[PG_BEFORE] != contest.first_hashes[PG_AFTER];
    return NULL;
}
