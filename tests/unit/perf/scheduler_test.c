#include "perf/scheduler.h"

#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>

#include "test.h"

enum { JOBS = 600, SEQUENCES = 3 };

/* Each job takes a turn in the sequence of all jobs, and then in one of several others. */
struct job_log {
    uint64_t last, first_failing;
    struct pg_turn_sequence all, some[SEQUENCES];
    uint64_t seen_by_all, seen_by_some[SEQUENCES];
    atomic_uint out_of_order, finished;
};

static void perhaps_yield(const struct pg_stepped_job *job, uint64_t step)
{
    uint64_t seed = 4 * job->number + step;
    if (!random_below(&seed, 8))
        sched_yield();
}

static struct pg_error *finish(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    struct job_log *log = context;
    perhaps_yield(job, 3);
    if (job->number >= log->first_failing)
        return pg_error_new(PG_ERROR_BAD_INPUT, "job %" PRIu64 " failed", job->number);
    log->finished++;
    return NULL;
}

static struct pg_error *second_turn(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    struct job_log *log = context;
    perhaps_yield(job, 2);
    log->out_of_order += log->seen_by_some[job->number % SEQUENCES]++ != job->number / SEQUENCES;
    pg_step_continue(job, finish);
    return NULL;
}

static struct pg_error *first_turn(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    struct job_log *log = context;
    perhaps_yield(job, 1);
    log->out_of_order += log->seen_by_all++ != job->number;
    job->is_last = job->number == log->last;
    pg_step_continue_in_turn(job, second_turn,
                             (struct pg_turn){&log->some[job->number % SEQUENCES], job->number / SEQUENCES});
    return NULL;
}

static struct pg_error *begin(void *context, unsigned worker, struct pg_stepped_job *job)
{
    (void)worker;
    perhaps_yield(job, 0);
    pg_step_continue_in_turn(job, first_turn, (struct pg_turn){&((struct job_log *)context)->all, job->number});
    return NULL;
}

static void deinit_nothing(struct pg_stepped_job *job)
{
    (void)job;
}

static struct pg_error *run_jobs(struct job_log *log, unsigned threads, uint64_t count)
{
    return pg_schedule_run(
        &(struct pg_schedule){log, threads, count, sizeof(struct pg_stepped_job), begin, deinit_nothing});
}

TEST(turns_come_in_order_and_nothing_runs_after_the_last)
{
    for (unsigned threads = 1; threads < 20; threads += 3) {
        struct job_log log = {.last = JOBS - 1, .first_failing = JOBS};
        assert_ok(run_jobs(&log, threads, threads % 2 ? UINT64_MAX : JOBS));
        assert_int_equal(log.out_of_order, 0);
        assert_int_equal(log.seen_by_all, JOBS);
        assert_int_equal(log.finished, JOBS);
    }
    assert_ok(run_jobs(NULL, 4, 0));
}

TEST(the_first_error_is_returned_and_earlier_jobs_finish)
{
    for (unsigned threads = 1; threads < 20; threads += 3) {
        struct job_log log = {.last = UINT64_MAX, .first_failing = 77};
        assert_fails(run_jobs(&log, threads, UINT64_MAX), "job 77 failed");
        assert_int_equal(log.out_of_order, 0);
        assert_int_equal(log.finished, 77);
    }
}

TEST_MAIN(cmocka_unit_test(turns_come_in_order_and_nothing_runs_after_the_last),
          cmocka_unit_test(the_first_error_is_returned_and_earlier_jobs_finish))
