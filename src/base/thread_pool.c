#include "base/thread_pool.h"

#include <signal.h>

#include "base/cpus.h"
#include "base/heap_tuning.h"
#include "base/lock.h"
#include "base/memory.h"

enum { STACK_SIZE = 8 << 20 };

/* A loop's call for helpers. All members that change are guarded by the pool's lock. */
struct pg_offer {
    struct pg_offer *next;
    void (*work)(void *context, unsigned worker);
    void *context;
    unsigned wanted, joined, working;
    pthread_cond_t done;
};

static _Thread_local struct pg_thread_pool *current;

/* Takes the offer off the list. */
static void withdraw(struct pg_thread_pool *pool, struct pg_offer *offer)
{
    struct pg_offer **link = &pool->offers;
    while (*link != offer)
        link = &(*link)->next;
    *link = offer->next;
    pool->wanted -= offer->wanted;
    offer->wanted = 0;
}

/* Is called with the lock held, and releases it meanwhile. */
static void help(struct pg_thread_pool *pool, struct pg_offer *offer)
{
    unsigned worker = ++offer->joined;
    offer->working++;
    pool->idle--;
    pool->wanted--;
    if (!--offer->wanted)
        withdraw(pool, offer);
    pthread_mutex_unlock(&pool->lock);
    offer->work(offer->context, worker);
    pthread_mutex_lock(&pool->lock);
    pool->idle++;
    if (!--offer->working)
        pthread_cond_signal(&offer->done);
}

static size_t threads_in(struct pg_thread_pool *pool)
{
    PG_HOLD_LOCK(&pool->lock);
    return pool->count;
}

static void *serve(void *context)
{
    struct pg_thread_pool *pool = current = context;
    pg_tune_heap_of_thread(threads_in(pool));
    pthread_mutex_lock(&pool->lock);
    while (!pool->ending) {
        if (pool->offers)
            help(pool, pool->offers);
        else
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* An interrupt must reach the calling thread, which holds it back while it writes a file. */
static bool start_thread(struct pg_thread_pool *pool, pthread_t *thread)
{
    static const int faults[] = {SIGBUS, SIGSEGV, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t blocked, previous;
    sigfillset(&blocked);
    for (size_t i = 0; i < PG_LENGTH(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    bool started = pthread_create(thread, &attributes, serve, pool) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (started)
        pg_move_to_other_cpu(*thread);
    return started;
}

/* If the system refuses a thread, the others do its share. */
static void make_offer(struct pg_thread_pool *pool, struct pg_offer *offer)
{
    pthread_mutex_lock(&pool->lock);
    unsigned sleepers = PG_MIN(offer->wanted, pool->idle);
    offer->next = pool->offers;
    pool->offers = offer;
    pool->wanted += offer->wanted;
    while (pool->idle < pool->wanted && pool->count < PG_MAX_THREADS &&
           start_thread(pool, &pool->threads[pool->count])) {
        pool->count++;
        pool->idle++;
    }
    pthread_mutex_unlock(&pool->lock);
    while (sleepers--)
        pthread_cond_signal(&pool->changed);
}

static void run_with_helpers(struct pg_thread_pool *pool, struct pg_offer *offer)
{
    make_offer(pool, offer);
    offer->work(offer->context, 0);
    pthread_mutex_lock(&pool->lock);
    if (offer->wanted)
        withdraw(pool, offer);
    while (offer->working)
        pthread_cond_wait(&offer->done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_destroy(&offer->done);
}

void pg_thread_pool_run(unsigned helpers, void (*work)(void *context, unsigned worker), void *context)
{
    if (!helpers) {
        work(context, 0);
        return;
    }
    PG_CLEANUP(pg_thread_pool_end) struct pg_thread_pool own;
    pg_thread_pool_start(&own);
    run_with_helpers(
        current,
        &(struct pg_offer){.work = work, .context = context, .wanted = helpers, .done = PTHREAD_COND_INITIALIZER});
}

void pg_thread_pool_start(struct pg_thread_pool *pool)
{
    pool->started = !current;
    if (!pool->started)
        return;
    *pool = (struct pg_thread_pool){true, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .offers = NULL};
    current = pool;
}

void pg_thread_pool_end(struct pg_thread_pool *pool)
{
    if (!pool->started)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->ending = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->count; i++)
        pthread_join(pool->threads[i], NULL);
    pool->count = 0;
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    pool->started = false;
    current = NULL;
}
