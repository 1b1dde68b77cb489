#include "base/once.h"

struct pg_error *pg_once_run(struct pg_once *once, pg_task *task, void *context)
{
    if (!atomic_load_explicit(&once->done, memory_order_acquire)) {
        pthread_mutex_lock(&once->lock);
        if (!atomic_load(&once->done))
            once->error = pg_guard(task, context);
        atomic_store(&once->done, true);
        pthread_mutex_unlock(&once->lock);
    }
    return once->error ? pg_error_copy(once->error) : NULL;
}

void pg_once_deinit(struct pg_once *once)
{
    pthread_mutex_destroy(&once->lock);
    pg_error_destroy(once->error);
}
