/* Runs numbered jobs on several threads, where some steps of a job must wait for their turn.
 *
 * A job is a chain of steps, each of which names the next. A step either may run at any time, or belongs to a
 * sequence, whose steps run one at a time and in the order of their turns. No thread waits for a turn. A job whose turn
 * has not come is set aside, and its thread starts another; the thread that ends the turn before goes on with the job
 * that was set aside, and leaves its own to whichever thread is free next. */
#pragma once

#include <stdint.h>

#include "base/memory.h"

/* A zeroed sequence starts with turn 0. Each turn must be taken by one job, and later turns by later jobs. */
struct pg_turn_sequence {
    uint64_t next_turn;
};

struct pg_turn {
    struct pg_turn_sequence *sequence; /* NULL for a step that need not wait */
    uint64_t number;
};

struct pg_stepped_job;

/* `worker` names the calling thread, and is below the number of threads. The steps of one job may run on different
 * threads. The job is done unless the step calls pg_step_continue or pg_step_continue_in_turn. */
typedef struct pg_error *pg_step(void *context, unsigned worker, struct pg_stepped_job *job);

/* The first member of the caller's own struct. That starts zeroed, and keeps its contents from one job to the next, so
 * that buffers are used again. */
struct pg_stepped_job {
    uint64_t number;
    bool is_last; /* a step sets this to cancel all later jobs */

    pg_step *next_step;
    struct pg_turn next_turn;
    struct pg_stepped_job *link;
};

static inline void pg_step_continue_in_turn(struct pg_stepped_job *job, pg_step *step, struct pg_turn turn)
{
    job->next_step = step;
    job->next_turn = turn;
}

static inline void pg_step_continue(struct pg_stepped_job *job, pg_step *step)
{
    pg_step_continue_in_turn(job, step, (struct pg_turn){0});
}

struct pg_schedule {
    void *context;
    unsigned threads;
    uint64_t job_count; /* UINT64_MAX if a job will find that it is the last */
    size_t job_size;    /* of the caller's struct */
    pg_step *first_step;
    void (*deinit)(struct pg_stepped_job *job); /* releases what the caller's struct holds */
};

/* Starts the jobs in the order of their numbers, with at most two for each thread under way. An error cancels all later
 * jobs but no earlier one, so the error that is returned, that of the lowest job, is the same at any thread count. */
struct pg_error *pg_schedule_run(const struct pg_schedule *plan);
