#include "base/threads.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdint.h>

enum { STACK_SIZE = 8 << 20 };

struct pool {
    pg_indexed_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
};

struct worker {
    struct pool *pool;
    pthread_t thread;
    size_t index;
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
    while ((worker->index = atomic_fetch_add(&pool->next, 1)) < pool->count)
        PG_TRY(pool->task(pool->context, worker->index));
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

struct pg_error *pg_parallel(unsigned threads, size_t count, pg_indexed_task *task, void *context)
{
    struct pool pool = {.task = task, .context = context, .count = count};
    struct worker workers[PG_MAX_THREADS];
    size_t wanted = PG_MIN(PG_MIN(threads, count), PG_MAX_THREADS), started = 1;

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    for (; started < wanted; started++) {
        workers[started] = (struct worker){.pool = &pool};
        if (pthread_create(&workers[started].thread, &attributes, work, &workers[started]) != 0)
            break; /* the others do its share */
    }
    pthread_attr_destroy(&attributes);

    workers[0] = (struct worker){.pool = &pool};
    work(&workers[0]);
    struct worker *first = &workers[0];
    for (size_t i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        if (workers[i].error && (!first->error || workers[i].index < first->index)) {
            pg_error_destroy(first->error);
            first = &workers[i];
        } else {
            pg_error_destroy(workers[i].error);
        }
    }
    return first->error;
}

struct pg_error *pg_locked(pthread_mutex_t *lock, pg_task *task, void *context)
{
    pthread_mutex_lock(lock);
    struct pg_error *error = pg_guard(task, context);
    pthread_mutex_unlock(lock);
    return error;
}
