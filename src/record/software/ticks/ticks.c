#include "record/software/ticks/ticks.h"

#include <inttypes.h>

#include "base/lock.h"
#include "record/software/ticks/events.h"

enum {
    MAINTENANCE_PERIOD = 100 * PG_MILLISECOND,
    READING_COST_FACTOR = 1000, /* the time between two readings of the clocks, over what one takes */
    MAX_HELPERS_AT_ONCE = 8,

    /* Later windows make up for late ticks, up to these numbers of periods. Among very many threads, a worker may be
     * kept waiting for half of the scheduler's round. */
    MAX_MISSED = 1024,
    MAX_MADE_UP_AT_ONCE = 24,

    /* From a tick to the preemption, in nanoseconds. It is a few microseconds on a real CPU, and can be tens in a
     * virtual machine, so it is learned. */
    FIRST_USUAL_DELAY = 30000,
    MIN_USUAL_DELAY = 1000,
    MAX_USUAL_DELAY = 100000,

    /* Costs to the program, as parts of that delay: an interrupt of a clock, and the stopping or starting of the clock
     * at a context switch. */
    INTERRUPT_COST_DIVISOR = 3,
    SWITCH_COST_DIVISOR = 16,

    INHERITING_COST = 1500, /* the nanoseconds that a new thread takes to copy one event, and to free it */

    /* The clock is made faster than the pace needs if at least so many threads end between two rounds of maintenance,
     * and they would miss at least this part of the user time. */
    MIN_ENDED_THREADS = 4,
    TOLERATED_LOSS_DIVISOR = 10,
    FAST_CLOCK_FACTOR = 3,
    MIN_CLOCK_PERIOD = 100000,
};

/* What belongs to one CPU. */
struct tick_queue {
    pthread_mutex_t lock; /* for all of it, and for taking records from its ring */
    unsigned clock_ticks; /* since the last one that woke a worker */
    uint64_t missed;      /* the user time of late ticks that no window has made up for yet */
};

struct ticks {
    struct pg_mechanism mechanism;
    struct pg_tick_events events;
    struct tick_queue *queues;
    atomic_uint_least64_t usual_delay, throttles, ended_threads;
    atomic_bool is_woken;

    /* The main thread's. */
    pg_buffer scratch;
    uint64_t next_reading; /* of the clocks */

    /* What had been counted at the latest maintenance. */
    uint64_t user_time, switches, kernel_time;
};

/* The user time that a tick stands for, together with those that woke no worker. */
static uint64_t time_of(const struct pg_tick *tick)
{
    return tick->period * PG_TICKS_PER_WAKEUP;
}

/* What a tick costs beside the worker's time: the interrupts, and the delay until the worker runs. */
static uint64_t cost_before_worker(const struct ticks *ticks)
{
    uint64_t delay = ticks->usual_delay;
    return delay + PG_TICKS_PER_WAKEUP * delay / INTERRUPT_COST_DIVISOR;
}

/* The next windows on this CPU weigh more by `time`, so that a busy spell keeps its share of the samples. */
static void add_missed(struct ticks *ticks, struct tick_queue *queue, uint64_t time)
{
    PG_HOLD_LOCK(&queue->lock);
    queue->missed = PG_MIN(queue->missed + time, MAX_MISSED * ticks->mechanism.setting.pace->period);
}

static uint64_t take_missed(struct tick_queue *queue, uint64_t most)
{
    PG_HOLD_LOCK(&queue->lock);
    uint64_t time = PG_MIN(queue->missed, most);
    queue->missed -= time;
    return time;
}

/* The ticks that were found in a ring. */
struct drained {
    unsigned count;
    uint64_t time; /* of all */
    struct pg_tick newest;
};

/* Passes the records of a ring on to the file, except for the ticks. */
static void drain(struct ticks *ticks, size_t source, pg_buffer *scratch, struct drained *ret)
{
    struct tick_queue *queue = &ticks->queues[source];
    PG_HOLD_LOCK(&queue->lock);
    ret->count = 0;
    ret->time = 0;
    while (pg_ring_take(&ticks->events.tick_rings.items[source], scratch)) {
        struct perf_event_header header;
        memcpy(&header, scratch->items, sizeof header);
        ticks->ended_threads += header.type == PERF_RECORD_EXIT;
        if (header.type == PERF_RECORD_THROTTLE || header.type == PERF_RECORD_UNTHROTTLE) {
            ticks->throttles += header.type == PERF_RECORD_THROTTLE;
        } else if (header.type != PERF_RECORD_SAMPLE) {
            pg_data_file_add(ticks->mechanism.setting.file, pg_buffer_str(scratch));
        } else if (++queue->clock_ticks == PG_TICKS_PER_WAKEUP) {
            queue->clock_ticks = 0;
            struct pg_tick tick;
            pg_tick_parse(&ticks->events, pg_buffer_str(scratch), &tick);
            if (pg_mechanism_is_taken(&ticks->mechanism.setting, tick.source.tid)) {
                ticks->mechanism.setting.pace->cost += cost_before_worker(ticks);
                continue;
            }
            ret->time += time_of(&tick);
            ret->count++;
            ret->newest = tick;
        }
    }
}

/* For ticks that no worker saw in time. */
static void count_unseen(struct ticks *ticks, size_t source, unsigned count, uint64_t time)
{
    struct pg_pace *pace = ticks->mechanism.setting.pace;
    if (!count)
        return;
    pg_pace_count(pace, PG_TICK_LATE, count);
    pace->user_time += time;
    pace->cost += (uint64_t)count * PG_TICKS_PER_WAKEUP * ticks->usual_delay / INTERRUPT_COST_DIVISOR;
    add_missed(ticks, &ticks->queues[source], time);
}

/* One attempt to use a tick. */
struct tick_attempt {
    struct ticks *ticks;
    struct pg_bursts *bursts;
    const struct pg_tick *tick;
    uint64_t time; /* that it stands for */
    struct pg_burst_window window;
};

static uint64_t preempted_at(const struct tick_attempt *attempt)
{
    const struct pg_record_source *source = &attempt->tick->source;
    return pg_switches_preempted_at(&attempt->ticks->events.switch_rings, source->tid, source->time);
}

static bool is_still_waiting(const struct tick_attempt *attempt)
{
    return preempted_at(attempt);
}

/* A thread that was preempted much later than usual ran on in between. The usual delay settles where a quarter of the
 * accepted ones are shorter, since it moves down three times as fast as up. The others raise it only very slowly, in
 * case the machine has become slower. */
static bool was_preempted_at_once(const struct tick_attempt *attempt)
{
    uint64_t time = preempted_at(attempt), usual = attempt->ticks->usual_delay;
    if (!time)
        return false;
    uint64_t delay = time - attempt->tick->source.time;
    bool is_prompt = delay <= 3 * usual;
    uint64_t moved = delay < usual ? usual - 3 * (usual / 64) : usual + usual / (is_prompt ? 64 : 1000);
    attempt->ticks->usual_delay = PG_MAX(PG_MIN(moved, MAX_USUAL_DELAY), MIN_USUAL_DELAY);
    return is_prompt;
}

/* A thread that ran on even briefly has most likely changed the top of its stack. */
static bool has_same_stack(struct pg_emulator *emulator, const struct pg_tick *tick)
{
    char now[PG_TICK_STACK_BYTES];
    size_t size =
        pg_memory_copy_read(pg_emulator_memory(emulator), pg_emulator_stack_pointer(emulator), now, tick->stack_size);
    return size == tick->stack_size && memcmp(now, tick->stack, size) == 0;
}

/* If the outcome is PG_TICK_USED, the bursts are what the thread goes on to do. A tick that falls between a comparison
 * and its branch is made up for like a late one, since the next tick in the same code will do. */
static enum pg_tick_outcome look(struct tick_attempt *attempt)
{
    const struct pg_tick *tick = attempt->tick;
    struct pg_emulator *emulator = attempt->bursts->emulator;
    if (!tick->has_registers || !pg_emulator_start_at_tick(emulator, tick->source.tid, tick->registers))
        return PG_TICK_OTHER_MODE;
    if (!was_preempted_at_once(attempt))
        return PG_TICK_LATE;
    bool same_stack = has_same_stack(emulator, tick);
    if (same_stack) {
        pg_pace_window(attempt->ticks->mechanism.setting.pace, pg_emulator_left_system_call(emulator), attempt->time,
                       &attempt->window);
        pg_bursts_take(attempt->bursts, tick->source, &attempt->window);
    }
    if (pg_emulator_memory(emulator)->refused)
        return PG_TICK_REFUSED;
    bool is_usable = same_stack && attempt->bursts->last_run.end != PG_RUN_NEEDS_FLAGS;
    return is_usable && is_still_waiting(attempt) ? PG_TICK_USED : PG_TICK_LATE;
}

static void use_tick(struct ticks *ticks, struct pg_worker *worker, const struct pg_tick *tick, uint64_t time)
{
    const struct pg_mechanism_setting *setting = &ticks->mechanism.setting;
    struct tick_queue *queue = &ticks->queues[worker->source];
    struct tick_attempt attempt = {ticks, worker->bursts, tick,
                                   .time = time + take_missed(queue, MAX_MADE_UP_AT_ONCE * time)};
    enum pg_tick_outcome outcome = look(&attempt);
    if (outcome == PG_TICK_USED) {
        pg_pace_count_window(setting->pace, &attempt.window, worker->bursts);
        pg_data_file_add_bursts(setting->file, tick->source, worker->bursts->found.items, worker->bursts->found.count);
        return;
    }
    pg_pace_count(setting->pace, outcome, 1);
    /* A window that weighs more has more call stacks to walk. If it outlasted the worker's turn, the next one would
     * too. */
    if (attempt.window.count && !is_still_waiting(&attempt))
        take_missed(queue, UINT64_MAX);
    else
        add_missed(ticks, queue, outcome == PG_TICK_LATE ? attempt.time : attempt.time - time);
}

static struct pg_error *take_tick(void *context, struct pg_worker *worker)
{
    struct ticks *ticks = context;
    struct pg_pace *pace = ticks->mechanism.setting.pace;
    struct drained drained;
    drain(ticks, worker->source, &worker->scratch, &drained);
    if (!drained.count)
        return NULL;
    count_unseen(ticks, worker->source, drained.count - 1, drained.time - time_of(&drained.newest));
    uint64_t time = pg_pace_select(pace, time_of(&drained.newest));
    uint64_t tick_cost = cost_before_worker(ticks) + pg_worker_spent(worker);
    if (time) {
        PG_TRY(pg_worker_borrow_bursts(worker));
        use_tick(ticks, worker, &drained.newest, time);
    }
    pg_pace_charge(pace, tick_cost, time ? pg_worker_spent(worker) : 0);
    pg_worker_call_help(worker, PG_MIN(drained.count - 1, MAX_HELPERS_AT_ONCE));
    return NULL;
}

static void start(struct pg_mechanism *mechanism)
{
    struct ticks *ticks = (struct ticks *)mechanism;
    if (ticks->events.start_on_exec)
        return;
    pg_tick_events_enable_trackers(&ticks->events, true);
    if (!ticks->events.stands_by)
        pg_tick_events_enable(&ticks->events, true);
    PG_AUTO_FREE pg_pids processes = {0};
    pg_workload_processes(mechanism->setting.workload, &processes);
    PG_EACH (pid, &processes)
        pg_data_file_add_process(mechanism->setting.file, *pid);
}

static void wake(struct pg_mechanism *mechanism)
{
    struct ticks *ticks = (struct ticks *)mechanism;
    ticks->is_woken = true;
    pg_tick_events_enable(&ticks->events, true);
}

/* On average, a thread ends half a period after its last tick. A change of the period takes a system call for each
 * clock, so it is not made for less than a third. */
static void choose_clock(struct ticks *ticks, uint64_t ended_threads)
{
    struct pg_pace *pace = ticks->mechanism.setting.pace;
    uint64_t period = pg_pace_best_period(pace) / PG_TICKS_PER_WAKEUP, user_time = pace->user_time - ticks->user_time;
    ticks->user_time += user_time;
    if (ticks->user_time < PG_SECOND) /* most threads are made early, and keep the period that they were made with */
        period = PG_MIN(period, pace->period / PG_TICKS_PER_WAKEUP);
    if (ended_threads >= MIN_ENDED_THREADS && ended_threads * period / 2 > user_time / TOLERATED_LOSS_DIVISOR)
        period = pace->period / PG_TICKS_PER_WAKEUP / FAST_CLOCK_FACTOR;
    period = PG_MAX(period, MIN_CLOCK_PERIOD);
    if (3 * period > 4 * ticks->events.period || 4 * period < 3 * ticks->events.period)
        pg_tick_events_set_period(&ticks->events, period);
    pace->first_tick = PG_MIN(pace->first_tick, ticks->events.period);
}

static bool are_clocks_running(const struct ticks *ticks)
{
    return ticks->is_woken || !ticks->events.stands_by;
}

/* The clocks interrupt the kernel too, although they give no ticks there. */
static void read_clocks(struct ticks *ticks)
{
    struct pg_pace *pace = ticks->mechanism.setting.pace;
    uint64_t started = pg_own_cpu_time(), cpu_time = pg_tick_events_cpu_time(&ticks->events);
    pg_pace_note_cpu_time(pace, cpu_time);
    uint64_t kernel_time = PG_MAX(cpu_time - PG_MIN(pace->user_time, cpu_time), ticks->kernel_time);
    if (are_clocks_running(ticks))
        pace->cost +=
            (kernel_time - ticks->kernel_time) / ticks->events.period * ticks->usual_delay / INTERRUPT_COST_DIVISOR;
    ticks->kernel_time = kernel_time;
    ticks->next_reading = pg_now() + READING_COST_FACTOR * (pg_own_cpu_time() - started);
}

/* Mappings wake no worker, and the file needs those of all CPUs before a round ends. */
static uint64_t maintain(struct pg_mechanism *mechanism)
{
    struct ticks *ticks = (struct ticks *)mechanism;
    struct drained drained;
    for (size_t i = 0; i < mechanism->sources.count; i++) {
        drain(ticks, i, &ticks->scratch, &drained);
        count_unseen(ticks, i, drained.count, drained.time);
    }
    uint64_t ended_threads = atomic_exchange(&ticks->ended_threads, 0);
    uint64_t switches = pg_switches_count(&ticks->events.switch_rings) - ticks->switches;
    ticks->switches += switches;
    mechanism->setting.pace->cost += ended_threads * pg_tick_events_per_thread(&ticks->events) * INHERITING_COST +
                                     switches * ticks->usual_delay / SWITCH_COST_DIVISOR;
    if (pg_now() >= ticks->next_reading)
        read_clocks(ticks);
    if (ticks->is_woken)
        wake(mechanism); /* a thread that was just being made may have been passed over */
    if (are_clocks_running(ticks))
        choose_clock(ticks, ended_threads);
    return MAINTENANCE_PERIOD;
}

static struct pg_cpu_time finish(struct pg_mechanism *mechanism, pg_warnings *warnings)
{
    struct ticks *ticks = (struct ticks *)mechanism;
    ticks->is_woken = false;
    pg_tick_events_enable(&ticks->events, false);
    pg_tick_events_enable_trackers(&ticks->events, false);
    ticks->next_reading = 0;
    maintain(mechanism);
    if (ticks->events.refusing_threads)
        pg_warn(warnings,
                "%" PRIu64 " threads could not be sampled at all\n"
                "they belong to another user, or are not dumpable (PR_SET_DUMPABLE); record with CAP_SYS_PTRACE",
                ticks->events.refusing_threads);
    if (ticks->throttles)
        pg_warn_hinted(warnings, PG_HINT_LOWER_FREQUENCY,
                       "the kernel paused the ticks %" PRIu64 " times\n"
                       "they came faster than kernel.perf_event_max_sample_rate allows",
                       (uint64_t)ticks->throttles);
    return (struct pg_cpu_time){.total = pg_tick_events_cpu_time(&ticks->events)};
}

static void destroy(struct pg_mechanism *mechanism)
{
    struct ticks *ticks = (struct ticks *)mechanism;
    pg_tick_events_close(&ticks->events);
    free(mechanism->sources.items);
    free(ticks->queues);
    free(ticks->scratch.items);
    free(ticks);
}

struct pg_error *pg_ticks_create(const struct pg_mechanism_setting *setting, struct pg_mechanism **ret)
{
    struct ticks *ticks = pg_alloc(1, sizeof *ticks);
    ticks->mechanism = (struct pg_mechanism){*setting, {0}, start, take_tick, maintain, finish, destroy, wake};
    ticks->usual_delay = FIRST_USUAL_DELAY;
    ticks->queues = pg_alloc(setting->cpus->count, sizeof *ticks->queues);
    for (size_t i = 0; i < setting->cpus->count; i++)
        pthread_mutex_init(&ticks->queues[i].lock, NULL);
    struct pg_error *error = pg_tick_events_open(&ticks->events, setting, &ticks->mechanism.sources);
    if (error)
        destroy(&ticks->mechanism);
    else
        *ret = &ticks->mechanism;
    return error;
}
