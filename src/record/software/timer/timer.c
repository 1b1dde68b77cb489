#include "record/software/timer/timer.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/lock.h"
#include "record/software/stop.h"
#include "record/software/timer/family.h"

enum {
    MIN_SCAN_PERIOD = 5 * PG_MILLISECOND,
    SCAN_COST_FACTOR = 30,                 /* the time between two scans is at least this many times what one takes */
    LOST_TICK_TIME = 100 * PG_MILLISECOND, /* a worker that is told to stop drops its tick */
    MAX_LOOKS = 4,                         /* at threads, for each tick */

    /* A stop in the kernel uses up this part of the credit that a sample does. So a thread whose time nearly all goes
     * to system calls still gets its samples, and one that runs no code of its own is soon left alone. */
    KERNEL_STOP_DIVISOR = 32,
};

/* The state of one source's timer. */
struct alarm {
    uint64_t due_at; /* 0 once a worker has seen it expire */
    bool only_wakes; /* see arm */
};

struct timer {
    struct pg_mechanism mechanism;
    atomic_uint_least64_t failed_calls;

    pthread_mutex_t lock; /* for all that follows */
    struct pg_family family;
    struct pg_code_maps maps;
    struct alarm *alarms; /* one for each source */
    size_t turn;          /* where in the list of ready threads the next search starts */
    unsigned short seed[3];
};

/* A timer expires on the CPU that set it. If that is not the thread's, the thread learns of it at its next system
 * call rather than in its own code. So from elsewhere a worker is only woken, to set its timer itself. The random delay
 * keeps the ticks from falling in step with the program. */
static void arm(struct timer *timer, size_t source, bool is_own)
{
    double period = (double)pg_pace_affordable_period(timer->mechanism.setting.pace);
    uint64_t delay = is_own ? (uint64_t)((0.5 + erand48(timer->seed)) * period) : 1;
    struct itimerspec once = {.it_value = {(time_t)(delay / PG_SECOND), (long)(delay % PG_SECOND)}};
    timer->alarms[source] = (struct alarm){.due_at = pg_now() + delay, .only_wakes = !is_own};
    timerfd_settime(timer->mechanism.sources.items[source].descriptor, 0, &once, NULL);
}

/* Sees to it that a tick comes on the CPU where the thread ran last. The main thread passes no worker. */
static void arm_for(struct timer *timer, const struct pg_thread *thread, const struct pg_worker *worker)
{
    const pg_tick_sources *sources = &timer->mechanism.sources;
    size_t at;
    PG_PARTITION(at, sources->count, sources->items[at].cpu < thread->cpu);
    if (at < sources->count && pg_now() >= timer->alarms[at].due_at + LOST_TICK_TIME)
        arm(timer, at, worker && worker->source == at);
}

/* Picks a thread that waits for this CPU and is due a sample, and marks it as held. False if there is none. */
static bool choose_thread(struct timer *timer, struct pg_worker *worker, struct pg_record_source *ret)
{
    PG_HOLD_LOCK(&timer->lock);
    struct pg_family *family = &timer->family;
    uint32_t cpu = timer->mechanism.sources.items[worker->source].cpu;
    if (timer->alarms[worker->source].only_wakes) {
        arm(timer, worker->source, true);
        return false;
    }
    timer->alarms[worker->source].due_at = 0;
    size_t looks = 0, first = timer->turn++;
    for (size_t i = 0; i < family->ready.count && looks < MAX_LOOKS; i++) {
        struct pg_thread *thread = family->ready.items[(first + i) % family->ready.count];
        if (thread->cpu != cpu)
            continue;
        looks++;
        bool is_waiting = !thread->is_held && pg_family_look_at(family, thread) && thread->cpu == cpu;
        arm_for(timer, thread, worker);
        if (is_waiting && thread->credit > 0) {
            thread->is_held = true;
            *ret = (struct pg_record_source){.pid = thread->process->pid, .tid = thread->tid};
            return true;
        }
    }
    return false;
}

static void give_back_thread(struct timer *timer, pid_t tid, bool was_in_kernel)
{
    PG_HOLD_LOCK(&timer->lock);
    struct pg_thread *thread = pg_family_thread(&timer->family, tid);
    if (thread) {
        thread->is_held = false;
        thread->credit -= (int64_t)(pg_pace_affordable_period(timer->mechanism.setting.pace) /
                                    (was_in_kernel ? KERNEL_STOP_DIVISOR : 1));
    }
}

/* The thread is stopped, so it cannot change its mappings meanwhile. Returns whether it was leaving the kernel. */
static bool sample(struct timer *timer, struct pg_worker *worker, struct pg_record_source source)
{
    const struct pg_mechanism_setting *setting = &timer->mechanism.setting;
    if (!pg_emulator_start_at_stop(worker->bursts->emulator, source.tid)) {
        pg_pace_count(setting->pace, PG_TICK_OTHER_MODE, 1);
        return false;
    }
    struct pg_burst_window window = pg_emulator_is_leaving_kernel(worker->bursts->emulator)
                                        ? pg_pace_resumed_window(setting->pace, source.tid)
                                        : pg_pace_window(setting->pace, pg_pace_affordable_weight(setting->pace));
    pg_bursts_take(worker->bursts, source, window);
    pg_pace_count_window(setting->pace, source.tid, window, worker->bursts);
    PG_HOLD_LOCK(&timer->lock);
    source.time = pg_now(); /* under the lock, so that mappings and samples are dated in the order they were found */
    PG_EACH (burst, &worker->bursts->found)
        if (pg_code_maps_cover(&timer->maps, source, burst))
            pg_data_file_add_burst(setting->file, source, burst);
    return window.is_resumed;
}

static struct pg_error *take_tick(void *context, struct pg_worker *worker)
{
    struct timer *timer = context;
    struct pg_pace *pace = timer->mechanism.setting.pace;
    struct pg_record_source source;
    PG_TRY(pg_worker_borrow_bursts(worker));
    if (!choose_thread(timer, worker, &source)) {
        pg_pace_charge(pace, pg_worker_spent(worker), 0);
        return NULL;
    }
    struct pg_stop stop;
    pg_worker_call_help(worker, 1);
    enum pg_stop_result result = pg_stop_begin(&stop, source.tid, NULL, NULL);
    worker->must_end = result == PG_STOP_TRACER_MUST_END;

    /* The timer's interrupt, and the thread's own part in stopping, take about as long again as ours. */
    uint64_t tick_cost = 2 * pg_worker_spent(worker);
    bool was_in_kernel = result == PG_STOP_IN_KERNEL;
    if (result == PG_STOP_IN_OWN_CODE) {
        source.time = pg_now();
        was_in_kernel = sample(timer, worker, source);
        worker->must_end = !pg_stop_end(&stop);
    }
    pg_pace_count(pace, PG_TICK_REFUSED, result == PG_STOP_REFUSED);
    timer->failed_calls += result == PG_STOP_CAUSED_EINTR;
    give_back_thread(timer, source.tid, was_in_kernel);
    pg_pace_charge(pace, tick_cost, result == PG_STOP_IN_OWN_CODE ? pg_worker_spent(worker) : 0);
    return NULL;
}

static uint64_t maintain(struct pg_mechanism *mechanism)
{
    struct timer *timer = (struct timer *)mechanism;
    PG_HOLD_LOCK(&timer->lock);
    uint64_t started = pg_own_cpu_time();
    pg_family_scan(&timer->family);
    PG_EACH (thread, &timer->family.ready)
        arm_for(timer, *thread, NULL);
    uint64_t rest = SCAN_COST_FACTOR * (pg_own_cpu_time() - started);
    return PG_MAX(rest, MIN_SCAN_PERIOD);
}

static void start(struct pg_mechanism *mechanism)
{
    maintain(mechanism);
}

static struct pg_cpu_time finish(struct pg_mechanism *mechanism, pg_warnings *warnings)
{
    struct timer *timer = (struct timer *)mechanism;
    if (timer->failed_calls)
        pg_warn(warnings,
                "the fallback made %" PRIu64 " of the program's waits fail with EINTR, as job control does\n"
                "unless the program repeats such calls, allow perf_event_open, so that the kernel's ticks are used",
                (uint64_t)timer->failed_calls);
    return timer->family.cpu_time;
}

static void destroy(struct pg_mechanism *mechanism)
{
    struct timer *timer = (struct timer *)mechanism;
    PG_EACH (source, &mechanism->sources)
        close(source->descriptor);
    free(mechanism->sources.items);
    pg_family_deinit(&timer->family);
    pg_code_maps_deinit(&timer->maps);
    free(timer->alarms);
    free(timer);
}

struct pg_error *pg_timer_create(const struct pg_mechanism_setting *setting, struct pg_mechanism **ret)
{
    struct timer *timer = pg_alloc(1, sizeof *timer);
    *timer = (struct timer){.mechanism = {*setting, {0}, start, take_tick, maintain, finish, destroy},
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .family = {.workload = setting->workload},
                            .maps = {.file = setting->file},
                            .alarms = pg_alloc(setting->cpus->count, sizeof(struct alarm))};
    PG_EACH (cpu, setting->cpus) {
        int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
        if (fd < 0) {
            int number = errno;
            destroy(&timer->mechanism);
            return pg_error_new(PG_ERROR_SYSTEM, "cannot make a timer: %s\nraise the limit with ulimit -Hn",
                                strerror(number));
        }
        pg_vec_push(&timer->mechanism.sources, (struct pg_tick_source){*cpu, fd});
    }
    *ret = &timer->mechanism;
    return NULL;
}
