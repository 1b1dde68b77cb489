/* Work that is done once, by the first thread to need it. Other threads wait for it and get the same result. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/memory.h"

/* A zeroed pg_once has not run yet. On Linux, a mutex of zeros is PTHREAD_MUTEX_INITIALIZER. */
struct pg_once {
    pthread_mutex_t lock;
    atomic_bool done;
    struct pg_error *error;
};

/* Runs the task under a pg_guard unless it has run before, and returns a copy of its error. After a success, all that
 * the task wrote is visible to the caller. */
struct pg_error *pg_once_run(struct pg_once *once, pg_task *task, void *context);

void pg_once_deinit(struct pg_once *once);
