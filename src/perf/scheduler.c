#include "perf/scheduler.h"

#include "base/assert.h"
#include "base/threads.h"

/* Jobs beyond one for each thread let the threads go on while others wait for their turns. Each holds its buffers. */
enum { SPARE_JOBS = 8, CACHE_LINE = 64 };

/* The lock guards all other members, and the sequences. No step runs under it. Each job is running, or is in one of the
 * three lists. */
struct scheduler {
    const struct pg_schedule *plan;
    pthread_mutex_t lock;
    pthread_cond_t has_work;

    struct pg_stepped_job *unused;  /* the most recently used first, since its buffers are in a cache */
    struct pg_stepped_job *waiting; /* for their turns */
    struct pg_stepped_job *ready;   /* to go on, lowest number first */
    uint64_t next_number, end;
    unsigned running, sleeping; /* threads */
    bool is_waking;             /* one has been woken but has not run yet; it will wake the next if there is work */
    struct pg_error *error;     /* of the job numbered `end` */
};

/* One run of one step. */
struct step_call {
    pg_step *step;
    void *context;
    unsigned worker;
    struct pg_stepped_job *job;
};

static void push(struct pg_stepped_job **list, struct pg_stepped_job *job)
{
    job->link = *list;
    *list = job;
}

static struct pg_stepped_job *pop(struct pg_stepped_job **list)
{
    struct pg_stepped_job *job = *list;
    if (job)
        *list = job->link;
    return job;
}

static void add_ready(struct scheduler *scheduler, struct pg_stepped_job *job)
{
    struct pg_stepped_job **place = &scheduler->ready;
    while (*place && (*place)->number < job->number)
        place = &(*place)->link;
    push(place, job);
}

static bool can_start_job(const struct scheduler *scheduler)
{
    return scheduler->unused && scheduler->next_number < scheduler->end;
}

/* A job that can run now, or NULL. */
static struct pg_stepped_job *find_job(struct scheduler *scheduler)
{
    if (scheduler->ready && scheduler->ready->number < scheduler->end)
        return pop(&scheduler->ready);
    if (!can_start_job(scheduler))
        return NULL;
    struct pg_stepped_job *job = pop(&scheduler->unused);
    *job = (struct pg_stepped_job){.number = scheduler->next_number++, .next_step = scheduler->plan->first_step};
    return job;
}

/* Returns the job that waited for the next turn, or NULL. */
static struct pg_stepped_job *end_turn(struct scheduler *scheduler, struct pg_turn turn)
{
    PG_ASSERT(turn.number == turn.sequence->next_turn);
    turn.sequence->next_turn++;
    for (struct pg_stepped_job **place = &scheduler->waiting; *place; place = &(*place)->link)
        if ((*place)->next_turn.sequence == turn.sequence && (*place)->next_turn.number == turn.number + 1)
            return (*place)->number < scheduler->end ? pop(place) : NULL;
    return NULL;
}

/* Files the job after one of its steps. Returns it if it can go on at once, and otherwise NULL. */
static struct pg_stepped_job *file_job(struct scheduler *scheduler, struct pg_stepped_job *job, struct pg_error *error)
{
    if (job->number < scheduler->end && (error || job->is_last)) {
        scheduler->end = error ? job->number : job->number + 1;
        pg_error_destroy(scheduler->error);
        scheduler->error = error;
    } else {
        pg_error_destroy(error);
    }
    struct pg_turn turn = job->next_turn;
    if (job->number >= scheduler->end || !job->next_step)
        push(&scheduler->unused, job);
    else if (turn.sequence && turn.number != turn.sequence->next_turn)
        push(&scheduler->waiting, job);
    else
        return job;
    return NULL;
}

static struct pg_error *call_step(void *context)
{
    const struct step_call *call = context;
    return call->step(call->context, call->worker, call->job);
}

/* Runs the job's next step, with the lock released meanwhile. Returns the job to go on with, or NULL. */
static struct pg_stepped_job *run_step(struct scheduler *scheduler, unsigned worker, struct pg_stepped_job *job)
{
    struct step_call call = {job->next_step, scheduler->plan->context, worker, job};
    struct pg_turn turn = job->next_turn;
    pg_step_continue(job, NULL);

    bool wake_another = scheduler->sleeping && !scheduler->is_waking && (scheduler->ready || can_start_job(scheduler));
    scheduler->is_waking |= wake_another;
    scheduler->running++;
    pthread_mutex_unlock(&scheduler->lock);
    if (wake_another)
        pthread_cond_signal(&scheduler->has_work);
    struct pg_error *error = pg_guard(call_step, &call);
    pthread_mutex_lock(&scheduler->lock);
    scheduler->running--;

    job = file_job(scheduler, job, error);
    struct pg_stepped_job *successor = turn.sequence ? end_turn(scheduler, turn) : NULL;
    if (successor && job)
        add_ready(scheduler, job);
    return successor ? successor : job;
}

static struct pg_error *work(void *context, size_t worker)
{
    struct scheduler *scheduler = context;
    pthread_mutex_lock(&scheduler->lock);
    for (struct pg_stepped_job *job = NULL; job || (job = find_job(scheduler)) || scheduler->running;) {
        if (job) {
            job = run_step(scheduler, (unsigned)worker, job);
        } else {
            scheduler->sleeping++;
            pthread_cond_wait(&scheduler->has_work, &scheduler->lock);
            scheduler->sleeping--;
            scheduler->is_waking = false;
        }
    }
    PG_ASSERT(scheduler->next_number >= scheduler->end);
    pthread_mutex_unlock(&scheduler->lock);
    pthread_cond_broadcast(&scheduler->has_work);
    return NULL;
}

struct pg_error *pg_schedule_run(const struct pg_schedule *plan)
{
    unsigned threads = (unsigned)PG_MAX(PG_MIN(plan->threads, plan->job_count), 1);

    /* Neighbours share no cache line, since threads write to their jobs all the time. */
    size_t count = (size_t)threads + PG_MIN(threads, SPARE_JOBS), stride = plan->job_size + CACHE_LINE;
    PG_AUTO_FREE char *jobs = pg_alloc(count, stride);
    struct scheduler scheduler = {
        .plan = plan,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .end = plan->job_count,
    };
    for (size_t i = 0; i < count; i++)
        push(&scheduler.unused, (struct pg_stepped_job *)(jobs + i * stride));
    struct pg_error *error = pg_parallel(threads, threads, work, &scheduler);
    for (size_t i = 0; i < count; i++)
        plan->deinit((struct pg_stepped_job *)(jobs + i * stride));
    pthread_cond_destroy(&scheduler.has_work);
    pthread_mutex_destroy(&scheduler.lock);
    return pg_error_first(scheduler.error, error);
}
