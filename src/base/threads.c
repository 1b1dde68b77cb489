#include "base/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/assert.h"
#include "base/phases.h"

enum { STACK_SIZE = 8 << 20 };

struct pool {
    pg_slice_task *task;
    void *context;
    size_t count, slice_size;
    atomic_size_t next; /* the first item that no worker has taken */
};

struct worker {
    struct pool *pool;
    pthread_t thread;
    unsigned number;
    size_t first; /* of the slice that it took last */
    struct pg_error *error;
};

unsigned pg_processor_count(void)
{
    cpu_set_t set;
    int count = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
    return (unsigned)PG_MIN(count, PG_MAX_THREADS);
}

static struct pg_error *take_tasks(void *context)
{
    struct worker *worker = context;
    struct pool *pool = worker->pool;
    while ((worker->first = atomic_fetch_add(&pool->next, pool->slice_size)) < pool->count)
        PG_TRY(pool->task(pool->context, worker->number, worker->first,
                          PG_MIN(worker->first + pool->slice_size, pool->count)));
    return NULL;
}

static void *work(void *context)
{
    struct worker *worker = context;
    worker->error = pg_guard(take_tasks, worker);
    if (worker->error)
        atomic_store(&worker->pool->next, worker->pool->count);
    return NULL;
}

struct pg_error *pg_parallel_slices(unsigned threads, size_t count, size_t slice_size, pg_slice_task *task,
                                    void *context)
{
    PG_ASSERT(slice_size > 0);
    struct pool pool = {.task = task, .context = context, .count = count, .slice_size = slice_size};
    struct worker workers[PG_MAX_THREADS];
    size_t slices = (count + slice_size - 1) / slice_size, wanted = PG_MIN(PG_MIN(threads, slices), PG_MAX_THREADS);
    unsigned started = 1;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (; started < wanted; started++) {
        workers[started] = (struct worker){.pool = &pool, .number = started};
        if (pthread_create(&workers[started].thread, &attributes, work, &workers[started]) != 0)
            break; /* the others do its share */
    }
    pthread_attr_destroy(&attributes);

    workers[0] = (struct worker){.pool = &pool};
    struct pg_phase_timer *timer = pg_phase_timer_exchange(NULL);
    work(&workers[0]);
    pg_phase_timer_exchange(timer);

    struct worker *first = &workers[0];
    for (size_t i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        if (workers[i].error && (!first->error || workers[i].first < first->first)) {
            pg_error_destroy(first->error);
            first = &workers[i];
        } else {
            pg_error_destroy(workers[i].error);
        }
    }
    return first->error;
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

struct pg_error *pg_locked(pthread_mutex_t *lock, pg_task *task, void *context)
{
    pthread_mutex_lock(lock);
    struct pg_error *error = pg_guard(task, context);
    pthread_mutex_unlock(lock);
    return error;
}
