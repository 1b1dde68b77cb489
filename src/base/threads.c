#include "base/threads.h"

#include <stdatomic.h>
#include <stdint.h>

#include "base/assert.h"
#include "base/cpus.h"
#include "base/phases.h"

struct parallel_loop {
    pg_slice_task *task;
    void *context;
    size_t count, slice_size;
    atomic_size_t next; /* the first item that no worker has taken */

    pthread_mutex_t lock; /* guards the error, and the first item of the slice that gave it */
    struct pg_error *error;
    size_t failed_at;
};

struct loop_worker {
    struct parallel_loop *loop;
    unsigned number;
    size_t first; /* of the slice that it took last */
};

unsigned pg_cpu_count(void)
{
    unsigned cpus = pg_available_cpus();
    return PG_MIN(cpus, PG_MAX_THREADS);
}

static struct pg_error *take_slices(void *context)
{
    struct loop_worker *worker = context;
    struct parallel_loop *loop = worker->loop;
    while ((worker->first = atomic_fetch_add(&loop->next, loop->slice_size)) < loop->count)
        PG_TRY(loop->task(loop->context, worker->number, worker->first,
                          PG_MIN(worker->first + loop->slice_size, loop->count)));
    return NULL;
}

static void work(void *context, unsigned number)
{
    struct parallel_loop *loop = context;
    struct loop_worker worker = {loop, number, 0};
    struct pg_error *error = pg_guard(take_slices, &worker);
    if (!error)
        return;
    atomic_store(&loop->next, loop->count);
    pthread_mutex_lock(&loop->lock);
    bool earliest = worker.first < loop->failed_at;
    loop->error = earliest ? pg_error_first(error, loop->error) : pg_error_first(loop->error, error);
    loop->failed_at = PG_MIN(loop->failed_at, worker.first);
    pthread_mutex_unlock(&loop->lock);
}

struct pg_error *pg_parallel_slices(unsigned threads, size_t count, size_t slice_size, pg_slice_task *task,
                                    void *context)
{
    PG_ASSERT(slice_size > 0);
    struct parallel_loop loop = {
        task, context, count, slice_size, .lock = PTHREAD_MUTEX_INITIALIZER, .failed_at = SIZE_MAX};
    size_t slices = (count + slice_size - 1) / slice_size, workers = PG_MIN(PG_MIN(threads, slices), PG_MAX_THREADS);
    struct pg_phase_timer *timer = pg_phase_timer_exchange(NULL);
    pg_thread_pool_run(workers ? (unsigned)workers - 1 : 0, work, &loop);
    pg_phase_timer_exchange(timer);
    return loop.error;
}

struct indexed {
    pg_indexed_task *task;
    void *context;
};

static struct pg_error *run_indexed(void *context, unsigned worker, size_t first, size_t end)
{
    (void)worker, (void)end;
    const struct indexed *indexed = context;
    return indexed->task(indexed->context, first);
}

struct pg_error *pg_parallel(unsigned threads, size_t count, pg_indexed_task *task, void *context)
{
    return pg_parallel_slices(threads, count, 1, run_indexed, &(struct indexed){task, context});
}

struct infallible {
    pg_slice_action *action;
    void *context;
};

static struct pg_error *run_infallible(void *context, unsigned worker, size_t first, size_t end)
{
    const struct infallible *infallible = context;
    infallible->action(infallible->context, worker, first, end);
    return NULL;
}

void pg_for_slices(unsigned threads, size_t count, size_t slice_size, pg_slice_action *action, void *context)
{
    struct pg_error *error =
        pg_parallel_slices(threads, count, slice_size, run_infallible, &(struct infallible){action, context});
    if (error) {
        pg_error_destroy(error);
        pg_out_of_memory();
    }
}
