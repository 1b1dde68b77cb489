/* Threads that stay between parallel loops, so that a job with many short loops starts each thread only once.
 *
 * A pool is optional: without one, each loop of base/threads.h starts and ends its own threads. A job that makes a pool
 * ends it before it returns, so the library leaves no thread behind in the program that calls it. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

enum { PG_MAX_THREADS = 256 };

struct pg_thread_pool {
    bool started; /* false if the calling thread had a pool already, which then serves in its place */
    pthread_mutex_t lock;
    pthread_cond_t changed;  /* an offer was made, or the pool is ending */
    struct pg_offer *offers; /* the parallel loops that want more helper threads */
    unsigned wanted, idle;   /* helpers that the offers want, and threads that run no task */
    bool ending;
    size_t count;
    pthread_t threads[PG_MAX_THREADS];
};

/* The loops of the calling thread, and the loops within those, use the pool until it is ended. It starts a thread only
 * when a loop needs one. Its threads block all signals except faults. */
void pg_thread_pool_start(struct pg_thread_pool *pool);

/* Call it on the thread that started the pool, outside every loop. It suits PG_CLEANUP. */
void pg_thread_pool_end(struct pg_thread_pool *pool);

/* For base/threads.c. Runs `work` on the calling thread as worker 0, and on up to `helpers` others, numbered from 1,
 * that become free before that call returns. Then it waits for those. `work` may not unwind. */
void pg_thread_pool_run(unsigned helpers, void (*work)(void *context, unsigned worker), void *context);
