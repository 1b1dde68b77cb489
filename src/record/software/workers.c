#include "record/software/workers.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/lock.h"

enum {
    MAX_WORKERS = 48,       /* on each CPU */
    PERMANENT_WORKERS = 32, /* shared out among the CPUs, each of which has at least one */
    KEPT_EMULATORS = 2,     /* on each CPU, however long they are not needed */
    STACK_SIZE = 1 << 20,
    HELPER_IDLE_MILLISECONDS = 2000,
    START_PATIENCE_MILLISECONDS = 200,
    TIME_SLICE = 600000, /* nanoseconds: shorter than any default, and longer than nearly every tick takes */
};

/* The workers of one CPU wait on one epoll descriptor, which wakes only one of them. */
struct cpu_workers {
    int epoll;
    atomic_uint workers;   /* all of them */
    atomic_uint permanent; /* those that stay when idle; the others are helpers */
    atomic_uint listening; /* those that wait for a tick */
    atomic_bool is_unusable, has_emulator;

    /* The workers take turns with these, since an emulator that has seen the code before is many times faster. The one
     * that was used last comes first. More are needed while workers that lost the CPU in a window hold some. */
    _Atomic(struct pg_bursts *) spare[MAX_WORKERS];
};

struct worker_thread {
    struct pg_worker worker;
    struct pg_workers *all;
    pthread_t thread;
    struct pg_emulator_thread *emulating;
    bool is_helper;
    atomic_bool has_ended;
};

struct pg_workers {
    const pg_tick_sources *sources;
    bool stacks;
    pg_worker_task *task;
    void *context;
    PG_VEC(struct cpu_workers) cpus; /* one for each source */
    int stop_event;
    atomic_uint starting; /* threads that are not ready for a tick yet */

    pthread_mutex_t lock; /* for all that follows */
    atomic_bool is_stopping;
    PG_VEC(struct worker_thread *) threads;
    struct pg_error *error;
};

static void note_error(struct pg_workers *workers, struct pg_error *error)
{
    PG_HOLD_LOCK(&workers->lock);
    workers->error = pg_error_first(workers->error, error);
}

static bool bind_to(uint32_t cpu)
{
    cpu_set_t *set = CPU_ALLOC(cpu + 1);
    size_t size = CPU_ALLOC_SIZE(cpu + 1);
    if (!set)
        pg_out_of_memory();
    CPU_ZERO_S(size, set);
    CPU_SET_S(cpu, size, set);
    bool bound = sched_setaffinity(0, size, set) == 0;
    CPU_FREE(set);
    return bound;
}

/* A real-time thread always preempts an ordinary one, but few users may have one. Since Linux 6.12, a thread with a
 * shorter time slice preempts too, as long as it is within its fair share. Older kernels ignore the slice. */
static void ask_to_preempt(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {sizeof attributes, SCHED_OTHER, .nice = getpriority(PRIO_PROCESS, 0), .runtime = TIME_SLICE};
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) != 0)
        syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run_thread(void *context);

static void start_thread(struct pg_workers *workers, size_t source, bool is_helper)
{
    struct cpu_workers *cpu = &workers->cpus.items[source];
    PG_HOLD_LOCK(&workers->lock);
    if (workers->is_stopping || (is_helper && cpu->workers >= MAX_WORKERS))
        return;
    pg_vec_reserve(&workers->threads, workers->threads.count + 1);
    struct worker_thread *thread = pg_alloc(1, sizeof *thread);
    *thread = (struct worker_thread){.worker.source = source, .all = workers, .is_helper = is_helper};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    cpu->workers++;
    cpu->permanent += !is_helper;
    workers->starting++;
    cpu->listening++;
    int number = pthread_create(&thread->thread, &attributes, run_thread, thread);
    pthread_attr_destroy(&attributes);
    if (!number) {
        pg_vec_push(&workers->threads, thread);
        return;
    }
    cpu->workers--;
    cpu->permanent -= !is_helper;
    workers->starting--;
    cpu->listening--;
    free(thread);
    if (!cpu->workers && !workers->error)
        workers->error = pg_error_new(PG_ERROR_SYSTEM, "cannot start a thread: %s\nraise ulimit -u", strerror(number));
}

static void destroy_bursts(struct pg_bursts *bursts)
{
    if (bursts)
        pg_bursts_deinit(bursts);
    free(bursts);
}

struct pg_error *pg_worker_borrow_bursts(struct pg_worker *worker)
{
    struct pg_workers *workers = ((struct worker_thread *)worker)->all;
    struct cpu_workers *cpu = &workers->cpus.items[worker->source];
    for (size_t i = 0; i < MAX_WORKERS; i++)
        if ((worker->bursts = atomic_exchange(&cpu->spare[i], NULL)))
            return NULL;
    worker->bursts = pg_alloc(1, sizeof *worker->bursts);
    return pg_bursts_init(worker->bursts, workers->stacks, (uint32_t)pg_now());
}

static void return_bursts(struct cpu_workers *cpu, struct pg_worker *worker)
{
    for (size_t i = 0; i < MAX_WORKERS && worker->bursts; i++)
        worker->bursts = atomic_exchange(&cpu->spare[i], worker->bursts);
    destroy_bursts(worker->bursts);
    worker->bursts = NULL;
}

/* Making an emulator takes much of a worker's turn, so surplus ones go only gradually. */
static void drop_one_surplus_emulator(struct cpu_workers *cpu)
{
    struct pg_bursts *surplus = NULL;
    for (size_t i = MAX_WORKERS - 1; i >= KEPT_EMULATORS && !surplus; i--)
        surplus = atomic_exchange(&cpu->spare[i], NULL);
    destroy_bursts(surplus);
}

/* All that is slow the first time happens here, while the CPU is not contested yet. */
static struct pg_error *get_ready(void *context)
{
    struct worker_thread *thread = context;
    struct pg_worker *worker = &thread->worker;
    struct cpu_workers *cpu = &thread->all->cpus.items[worker->source];
    if (!bind_to(thread->all->sources->items[worker->source].cpu)) {
        cpu->is_unusable = true; /* it is outside our cpuset, and most likely outside the program's too */
        return NULL;
    }
    ask_to_preempt();
    thread->emulating = pg_emulator_thread_begin();
    if (!atomic_exchange(&cpu->has_emulator, true)) {
        PG_TRY(pg_worker_borrow_bursts(worker));
        return_bursts(cpu, worker);
    }
    return NULL;
}

static struct pg_error *serve(void *context)
{
    struct worker_thread *thread = context;
    struct pg_workers *workers = thread->all;
    struct pg_worker *worker = &thread->worker;
    struct cpu_workers *cpu = &workers->cpus.items[worker->source];
    struct pg_error *error = pg_guard(get_ready, thread);
    cpu->listening--;
    workers->starting--;
    if (error || cpu->is_unusable)
        return error;
    pg_worker_spent(worker);
    while (!workers->is_stopping) {
        struct epoll_event event;
        cpu->listening++;
        int count = epoll_wait(cpu->epoll, &event, 1, thread->is_helper ? HELPER_IDLE_MILLISECONDS : -1);
        cpu->listening--;
        if (!count)
            break;
        if (count < 0 || workers->is_stopping)
            continue;
        PG_TRY(workers->task(workers->context, worker));
        return_bursts(cpu, worker);
    }
    return NULL;
}

static void end_thread(struct worker_thread **ending)
{
    struct worker_thread *thread = *ending;
    destroy_bursts(thread->worker.bursts);
    pg_emulator_thread_end(thread->emulating);
    free(thread->worker.scratch.items);
    struct cpu_workers *cpu = &thread->all->cpus.items[thread->worker.source];
    cpu->workers--;
    cpu->permanent -= !thread->is_helper;
    thread->has_ended = true;
}

static void *run_thread(void *context)
{
    PG_CLEANUP(end_thread) struct worker_thread *thread = context;
    struct pg_error *error = pg_guard(serve, thread);
    if (error)
        note_error(thread->all, error);
    return NULL;
}

void pg_worker_call_help(struct pg_worker *worker, unsigned listeners)
{
    struct pg_workers *workers = ((struct worker_thread *)worker)->all;
    for (unsigned i = workers->cpus.items[worker->source].listening; i < listeners; i++)
        start_thread(workers, worker->source, true);
}

uint64_t pg_worker_spent(struct pg_worker *worker)
{
    uint64_t before = worker->cpu_time;
    worker->cpu_time = pg_own_cpu_time();
    return worker->cpu_time - before;
}

static struct worker_thread *take_ended_thread(struct pg_workers *workers)
{
    PG_HOLD_LOCK(&workers->lock);
    PG_EACH (slot, &workers->threads) {
        struct worker_thread *thread = *slot;
        if (thread->has_ended) {
            *slot = workers->threads.items[--workers->threads.count];
            return thread;
        }
    }
    return NULL;
}

void pg_workers_run(struct pg_workers *workers)
{
    for (struct worker_thread *thread; (thread = take_ended_thread(workers)); free(thread))
        pthread_join(thread->thread, NULL);
    PG_EACH (cpu, &workers->cpus)
        drop_one_surplus_emulator(cpu);
    size_t wanted = PG_MAX(PERMANENT_WORKERS / PG_MAX(workers->cpus.count, 2), 1);
    for (size_t i = 0; i < workers->cpus.count; i++)
        for (size_t count = workers->cpus.items[i].permanent; count < wanted && !workers->cpus.items[i].is_unusable;
             count++)
            start_thread(workers, i, false);
}

void pg_workers_wait_until_ready(const struct pg_workers *workers)
{
    for (int waited = 0; workers->starting && waited < START_PATIENCE_MILLISECONDS; waited++)
        usleep(1000);
}

void pg_workers_stop(struct pg_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    workers->is_stopping = true; /* so the list of threads stays as it is */
    pthread_mutex_unlock(&workers->lock);
    eventfd_write(workers->stop_event, 1);
    PG_EACH (thread, &workers->threads) {
        pthread_join((*thread)->thread, NULL);
        free(*thread);
    }
    workers->threads.count = 0;
    eventfd_read(workers->stop_event, &(eventfd_t){0});
    workers->is_stopping = false;
}

struct pg_error *pg_workers_take_error(struct pg_workers *workers)
{
    PG_HOLD_LOCK(&workers->lock);
    struct pg_error *error = workers->error;
    workers->error = NULL;
    return error;
}

struct pg_error *pg_workers_create(const pg_tick_sources *sources, bool stacks, pg_worker_task *task, void *context,
                                   struct pg_workers **ret)
{
    struct pg_workers *workers = *ret = pg_alloc(1, sizeof *workers);
    *workers = (struct pg_workers){
        sources, stacks, task, context, .stop_event = eventfd(0, EFD_CLOEXEC), .lock = PTHREAD_MUTEX_INITIALIZER};
    PG_EACH (source, sources) {
        pg_vec_push(&workers->cpus, (struct cpu_workers){.epoll = epoll_create1(EPOLL_CLOEXEC)});
        int epoll = pg_vec_last(&workers->cpus).epoll;
        if (epoll < 0 || workers->stop_event < 0 ||
            epoll_ctl(epoll, EPOLL_CTL_ADD, source->descriptor, &(struct epoll_event){.events = EPOLLIN | EPOLLET}) ||
            epoll_ctl(epoll, EPOLL_CTL_ADD, workers->stop_event, &(struct epoll_event){.events = EPOLLIN}))
            return pg_error_new(PG_ERROR_SYSTEM, "cannot wait for ticks: %s\nraise the limit with ulimit -Hn",
                                strerror(errno));
    }
    return NULL;
}

void pg_workers_destroy(struct pg_workers *workers)
{
    if (!workers)
        return;
    pg_workers_stop(workers);
    PG_EACH (cpu, &workers->cpus) {
        close(cpu->epoll);
        for (size_t i = 0; i < MAX_WORKERS; i++)
            destroy_bursts(cpu->spare[i]);
    }
    close(workers->stop_event);
    pg_error_destroy(workers->error);
    free(workers->cpus.items);
    free((void *)workers->threads.items);
    free(workers);
}
