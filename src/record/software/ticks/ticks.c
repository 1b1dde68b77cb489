#include "record/software/ticks/ticks.h"

#include <inttypes.h>

#include "base/lock.h"
#include "record/software/ticks/clock_choice.h"
#include "record/software/ticks/events.h"

enum {
    MAINTENANCE_PERIOD = 100 * PG_MILLISECOND,
    READING_COST_FACTOR = 1000, /* the time between two readings of the clocks, over what one takes */
    MAX_HELPERS_AT_ONCE = 8,
    WHOLE_TICK = 1024,

    /* Later windows make up for missed ticks, up to these numbers. Among very many threads, a worker may be kept
     * waiting for half of the scheduler's round. */
    MAX_SKIPPED = 7,
    MAX_LATE = 1024,
    MAX_MADE_UP_AT_ONCE = 23,
    FIRST_CATCH_UP_LIMIT =
        3, /* small, since a window that was too long is known only when its worker gets another turn */

    /* From a tick to the preemption, in nanoseconds. It is a few microseconds on a real CPU, and can be tens in a
     * virtual machine, so it is learned. */
    FIRST_USUAL_DELAY = 30000,
    MIN_USUAL_DELAY = 1000,
    MAX_USUAL_DELAY = 100000,

    /* Each context switch of the program stops or starts its clock, which costs about this part of that delay. */
    SWITCH_COST_DIVISOR = 16,
};

/* What belongs to one CPU. */
struct tick_queue {
    pthread_mutex_t lock;       /* for taking records from its ring */
    unsigned fine_ticks;        /* since the last that counted; under the lock */
    atomic_uint missed;         /* late and skipped ticks that no window has made up for yet */
    atomic_uint catch_up_limit; /* the most missed ticks that one window may make up for */
    atomic_uint credit;         /* a tick is used each time that this passes a multiple of WHOLE_TICK */
};

struct ticks {
    struct pg_mechanism mechanism;
    struct pg_tick_events events;
    struct pg_clock_choice choice;
    struct tick_queue *queues;
    atomic_uint_least64_t usual_delay, throttles;
    atomic_bool is_woken;

    /* The main thread's. */
    pg_buffer scratch;
    uint64_t next_reading; /* of the clocks */
};

/* Whether the tick is from the clock in use, and completes a period. If so, it is copied to *newest. */
static bool accept_tick(struct ticks *ticks, struct tick_queue *queue, struct pg_str record, struct pg_tick *newest)
{
    struct pg_tick tick;
    pg_tick_parse(record, &tick);
    if (pg_mechanism_is_taken(&ticks->mechanism.setting, tick.source.tid))
        return false;
    bool is_fine = tick.period == ticks->events.fine_period;
    if (is_fine) {
        ticks->choice.fine_ticks++;
        queue->fine_ticks = (queue->fine_ticks + 1) % PG_FINE_TICKS;
    } else {
        ticks->choice.usual_ticks++;
    }
    if (is_fine != ticks->choice.is_fine || (is_fine && queue->fine_ticks))
        return false;
    *newest = tick;
    return true;
}

/* Passes the records of a ring on to the file, except for the ticks. Returns their number, with the last in *newest. */
static unsigned drain(struct ticks *ticks, size_t source, pg_buffer *scratch, struct pg_tick *newest)
{
    PG_HOLD_LOCK(&ticks->queues[source].lock);
    unsigned count = 0;
    while (pg_ring_take(&ticks->events.tick_rings.items[source], scratch)) {
        struct perf_event_header header;
        memcpy(&header, scratch->items, sizeof header);
        if (header.type == PERF_RECORD_EXIT)
            ticks->choice.ended_threads++;
        if (header.type == PERF_RECORD_SAMPLE)
            count += accept_tick(ticks, &ticks->queues[source], pg_buffer_str(scratch), newest);
        else if (header.type == PERF_RECORD_THROTTLE || header.type == PERF_RECORD_UNTHROTTLE)
            ticks->throttles += header.type == PERF_RECORD_THROTTLE;
        else
            pg_data_file_add(ticks->mechanism.setting.file, pg_buffer_str(scratch));
    }
    return count;
}

/* The next window on this CPU is made longer for them, so that a busy or costly spell keeps its share of the
 * samples. A longer window costs far less than another one. */
static void count_missed(struct ticks *ticks, size_t source, enum pg_tick_outcome outcome, unsigned count)
{
    atomic_uint *missed = &ticks->queues[source].missed;
    pg_pace_count(ticks->mechanism.setting.pace, outcome, count);
    unsigned before = *missed, limit = outcome == PG_TICK_LATE ? MAX_LATE : MAX_SKIPPED;
    if (before < limit)
        *missed += PG_MIN(count, limit - before);
}

/* One attempt to use a tick. */
struct tick_attempt {
    struct ticks *ticks;
    struct pg_worker *worker;
    struct pg_tick tick;
    struct pg_burst_window window;
    bool was_emulated;
};

static uint64_t preempted_at(const struct tick_attempt *attempt)
{
    const struct pg_record_source *source = &attempt->tick.source;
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
    uint64_t delay = time - attempt->tick.source.time;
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

/* If the outcome is PG_TICK_USED, the worker's bursts are what the thread goes on to do. */
static enum pg_tick_outcome look(struct tick_attempt *attempt)
{
    const struct pg_tick *tick = &attempt->tick;
    struct pg_bursts *bursts = attempt->worker->bursts;
    if (!tick->has_registers || !pg_emulator_start_at_tick(bursts->emulator, tick->source.tid, tick->registers))
        return PG_TICK_OTHER_MODE;
    if (pg_emulator_is_leaving_kernel(bursts->emulator)) {
        attempt->window = pg_pace_resumed_window(attempt->ticks->mechanism.setting.pace, tick->source.tid);
        if (!attempt->window.length)
            return PG_TICK_AT_RETURN;
    }
    if (!was_preempted_at_once(attempt))
        return PG_TICK_LATE;
    bool same_stack = has_same_stack(bursts->emulator, tick);
    attempt->was_emulated = same_stack;
    if (same_stack && !pg_bursts_take(bursts, tick->source, attempt->window))
        return PG_TICK_NEEDS_REGISTERS;
    if (pg_emulator_memory(bursts->emulator)->refused)
        return PG_TICK_REFUSED;
    return same_stack && is_still_waiting(attempt) ? PG_TICK_USED : PG_TICK_LATE;
}

/* A window that outlasts the worker's turn on the CPU is late itself. Without this, each such window would make
 * the next one longer, and on a slow or busy machine none would ever be used again. So a late window halves the
 * limit on making up for missed ticks, which also limits how far the bursts of a window are spread. */
static void adjust_catch_up_limit(struct tick_queue *queue, enum pg_tick_outcome outcome, unsigned catch_up_limit)
{
    if (outcome == PG_TICK_LATE)
        queue->catch_up_limit = catch_up_limit / 2;
    else if (outcome == PG_TICK_USED && queue->catch_up_limit < MAX_MADE_UP_AT_ONCE)
        queue->catch_up_limit++;
}

static void write_bursts(const struct tick_attempt *attempt)
{
    PG_EACH (burst, &attempt->worker->bursts->found)
        pg_data_file_add_burst(attempt->ticks->mechanism.setting.file, attempt->tick.source, burst);
}

/* Where system calls are quick, fewer ticks come at their return than windows are cut off by them. */
static void take_up_further_parts(struct tick_attempt *attempt)
{
    const struct pg_bursts *bursts = attempt->worker->bursts;
    for (int i = 1; i < PG_PACE_CUT_OFF_PARTS; i++) {
        bool is_near_next_call = bursts->end > PG_RUN_AT_LIMIT && bursts->branches < PG_BURST_BRANCHES;
        if (is_near_next_call || look(attempt) != PG_TICK_USED)
            return;
        pg_pace_count_length(attempt->ticks->mechanism.setting.pace, attempt->tick.source.tid, attempt->window, bursts);
        write_bursts(attempt);
    }
}

static void use_tick(struct tick_attempt *attempt)
{
    struct ticks *ticks = attempt->ticks;
    struct pg_worker *worker = attempt->worker;
    const struct pg_mechanism_setting *setting = &ticks->mechanism.setting;
    struct tick_queue *queue = &ticks->queues[worker->source];
    unsigned all_missed = queue->missed, catch_up_limit = queue->catch_up_limit,
             made_up = PG_MIN(all_missed, catch_up_limit);
    setting->pace->possible_spread = 1 + catch_up_limit;
    attempt->window = pg_pace_window(setting->pace, 1 + made_up);
    enum pg_tick_outcome outcome = look(attempt);
    if (attempt->was_emulated && (made_up == catch_up_limit || 1 + catch_up_limit < setting->pace->spread))
        adjust_catch_up_limit(queue, outcome, catch_up_limit);
    if (outcome == PG_TICK_USED) {
        queue->missed = all_missed - (attempt->window.is_resumed ? 0 : made_up);
        pg_pace_count_window(setting->pace, attempt->tick.source.tid, attempt->window, worker->bursts);
        write_bursts(attempt);
        if (attempt->window.is_resumed)
            take_up_further_parts(attempt);
    } else if (outcome == PG_TICK_LATE) {
        count_missed(ticks, worker->source, PG_TICK_LATE, 1);
    } else {
        pg_pace_count(setting->pace, outcome, 1);
    }
}

/* Uses the given share of the ticks, evenly spaced, or all of them to catch up after many late ones. */
static bool is_due(struct tick_queue *queue, double share)
{
    unsigned step = (unsigned)(share * (double)WHOLE_TICK);
    return (queue->credit += step) % WHOLE_TICK < step || queue->missed > 2 * MAX_SKIPPED;
}

static struct pg_error *take_tick(void *context, struct pg_worker *worker)
{
    struct ticks *ticks = context;
    struct pg_pace *pace = ticks->mechanism.setting.pace;
    struct tick_attempt attempt = {.ticks = ticks, .worker = worker};
    unsigned count = drain(ticks, worker->source, &worker->scratch, &attempt.tick);
    if (!count)
        return NULL;

    /* Before the tick is dated the CPU has to take the interrupt, and after our work it has to switch back. */
    uint64_t tick_cost = pg_worker_spent(worker) + ticks->usual_delay * 3 / 2;
    if (ticks->choice.is_fine)
        tick_cost += PG_FINE_TICKS * ticks->usual_delay;
    pace->cost += (count - 1) * ticks->usual_delay;
    count_missed(ticks, worker->source, PG_TICK_LATE, count - 1);
    bool is_skipped = !is_due(&ticks->queues[worker->source], pg_pace_share(pace));
    if (is_skipped) {
        count_missed(ticks, worker->source, PG_TICK_SKIPPED, 1);
    } else {
        PG_TRY(pg_worker_borrow_bursts(worker));
        use_tick(&attempt);
    }
    pg_pace_charge(pace, tick_cost, is_skipped ? 0 : pg_worker_spent(worker));
    pg_worker_call_help(worker, PG_MIN(count - 1, MAX_HELPERS_AT_ONCE));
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

/* The fine clocks are enabled anew each time, since a thread that was just being made may have been passed over. */
static void choose_clock(struct ticks *ticks)
{
    bool was_fine = ticks->choice.is_fine;
    pg_clock_choice_review(&ticks->choice);
    if (was_fine || ticks->choice.is_fine) {
        pg_tick_events_enable_fine_clocks(&ticks->events, ticks->choice.is_fine);
        ticks->mechanism.setting.pace->first_tick = ticks->events.fine_period;
    }
}

/* Mappings wake no worker, and the file needs those of all CPUs before a round ends. */
static uint64_t maintain(struct pg_mechanism *mechanism)
{
    struct ticks *ticks = (struct ticks *)mechanism;
    struct pg_tick unused;
    for (size_t i = 0; i < mechanism->sources.count; i++)
        count_missed(ticks, i, PG_TICK_LATE, drain(ticks, i, &ticks->scratch, &unused));
    if (ticks->is_woken)
        wake(mechanism); /* a thread that was just being made may have been passed over */
    if (ticks->events.fine_period && (ticks->is_woken || !ticks->events.stands_by))
        choose_clock(ticks);
    if (pg_now() >= ticks->next_reading) {
        uint64_t started = pg_own_cpu_time();
        pg_pace_note_cpu_time(mechanism->setting.pace, pg_tick_events_cpu_time(&ticks->events));
        ticks->next_reading = pg_now() + READING_COST_FACTOR * (pg_own_cpu_time() - started);
    }
    return MAINTENANCE_PERIOD;
}

static struct pg_cpu_time finish(struct pg_mechanism *mechanism, pg_warnings *warnings)
{
    struct ticks *ticks = (struct ticks *)mechanism;
    ticks->is_woken = false;
    pg_tick_events_enable(&ticks->events, false);
    pg_tick_events_enable_trackers(&ticks->events, false);
    maintain(mechanism);
    pg_tick_events_enable_fine_clocks(&ticks->events, false);
    mechanism->setting.pace->cost +=
        pg_switches_count(&ticks->events.switch_rings) * ticks->usual_delay / SWITCH_COST_DIVISOR;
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
    for (size_t i = 0; i < setting->cpus->count; i++) {
        pthread_mutex_init(&ticks->queues[i].lock, NULL);
        ticks->queues[i].catch_up_limit = FIRST_CATCH_UP_LIMIT;
    }
    struct pg_error *error = pg_tick_events_open(&ticks->events, setting, &ticks->mechanism.sources);
    if (error)
        destroy(&ticks->mechanism);
    else
        *ret = &ticks->mechanism;
    return error;
}
