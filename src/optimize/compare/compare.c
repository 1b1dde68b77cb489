#include "optimize/compare/compare.h"

#include "base/phases.h"

/* A few timings can agree by chance, so an interval does not count as narrow before this many. */
enum { PAIRS_FOR_NARROW = 12 };

struct contest {
    pg_timed_task *task;
    void *context;
    const struct pg_compare_options *options;
    struct pg_comparison *result;
    double started;
    uint64_t first_hashes[2];
};

static struct pg_error *warm_up(struct contest *contest, enum pg_side side)
{
    struct pg_timed_run run;
    PG_TRY(contest->task(contest->context, side, &run));
    contest->first_hashes[side] = run.output_hash;
    return NULL;
}

static struct pg_error *time_side(struct contest *contest, enum pg_side side, struct pg_timing_pair *pair)
{
    struct pg_timed_run run;
    PG_TRY(contest->task(contest->context, side, &run));
    *(side == PG_BEFORE ? &pair->before : &pair->after) = run.seconds;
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
    result->is_narrow = result->pairs.count >= PAIRS_FOR_NARROW &&
                        result->speedup.high <= result->speedup.ratio * (1 + contest->options->precision);
}

static struct pg_error *take_turns(struct contest *contest)
{
    struct pg_comparison *result = contest->result;
    uint64_t seed = contest->options->seed;
    unsigned short random_state[] = {(unsigned short)(seed >> 32), (unsigned short)(seed >> 16), (unsigned short)seed};
    PG_TRY(warm_up(contest, PG_BEFORE));
    PG_TRY(warm_up(contest, PG_AFTER));
    size_t next_look = PAIRS_FOR_NARROW;
    bool after_is_first = false;
    while (!result->is_narrow && wants_more(contest, contest->options->budget_seconds)) {
        after_is_first = result->pairs.count % 2 ? !after_is_first : erand48(random_state) < 0.5;
        struct pg_timing_pair pair = {0};
        PG_TRY(time_side(contest, after_is_first ? PG_AFTER : PG_BEFORE, &pair));
        PG_TRY(time_side(contest, after_is_first ? PG_BEFORE : PG_AFTER, &pair));
        pg_vec_push(&result->pairs, pair);
        if (result->pairs.count == next_look) {
            estimate(contest);
            next_look += next_look / 8 * 2;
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
    struct contest contest = {task, context, options, ret, pg_seconds_now(), {0}};
    PG_TRY(options->one_after_the_other ? go_one_after_the_other(&contest) : take_turns(&contest));
    estimate(&contest);
    ret->output_differs = contest.first_hashes[PG_BEFORE] != contest.first_hashes[PG_AFTER];
    return NULL;
}

struct pg_error *pg_time_command(const struct pg_jobs *jobs, const char *command, const char *what, pg_buffer *errors,
                                 struct pg_timed_run *ret)
{
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = PG_SHELL_ARGV(command), .separates_errors = true};
    PG_TRY(pg_job_run(jobs, &job, what));
    if (errors)
        pg_job_put_errors(&job, errors);
    *ret = (struct pg_timed_run){job.seconds, pg_job_output_hash(&job)};
    return NULL;
}
