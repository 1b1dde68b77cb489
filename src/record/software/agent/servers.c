#include "record/software/agent/servers.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/lock.h"

enum {
    /* The scheduler is fair to threads, so among hundreds of busy ones a few servers would get too little time. */
    MIN_SERVERS = 8,
    MAX_SERVERS = 128,
    SERVER_STACK_SIZE = 1 << 20,
    REMEMBERED_PROCESSES = 64,

    /* What the thread loses besides a server's CPU time, in nanoseconds: by two wake-ups, in a virtual machine. */
    WAKING_COST = 40000,
    MAX_TICK_TIME = PG_SECOND,
};

struct pg_servers {
    struct pg_channel *channel;
    struct pg_mechanism_setting setting;
    struct pg_mechanism *ticks;
    PG_VEC(pthread_t) threads;
    atomic_bool is_stopping, has_woken_ticks;
    atomic_uint_least64_t served;

    pthread_mutex_t pool_lock;         /* for these two */
    PG_VEC(struct pg_bursts *) unused; /* the one that was used last comes last, since it knows the code best */
    struct pg_error *error;

    pthread_mutex_t process_lock; /* for all that follows */
    struct pg_code_maps maps;
    pg_pids nested; /* processes that were found in other pid namespaces */
};

/* One tick on its way through a server. */
struct offered_tick {
    struct pg_channel_slot *slot;
    unsigned ticket;
    uint64_t address, time;
    struct pg_record_source source;
    struct pg_agent_request request;
};

bool pg_channel_covers(const struct pg_channel *channel, pid_t tid)
{
    uint64_t address = channel->presences[(uint32_t)tid % PG_CHANNEL_THREADS];
    struct pg_agent_presence presence;
    return address && pg_remote_read(tid, address, &presence, sizeof presence) && presence.tid == tid &&
           presence.cookie == channel->cookie;
}

static bool take_ready_slot(struct pg_channel *channel, struct offered_tick *ret)
{
    /* Slots are claimed in the order of their tickets, so the oldest follows the next to be claimed. */
    unsigned first = channel->next_ticket / PG_SLOT_PHASES;
    for (unsigned i = 0; i < PG_CHANNEL_SLOTS; i++) {
        struct pg_channel_slot *slot = &channel->slots[(first + i) % PG_CHANNEL_SLOTS];
        unsigned word = slot->word;
        if (word % PG_SLOT_PHASES != PG_SLOT_READY)
            continue;
        ret->slot = slot;
        ret->ticket = word - PG_SLOT_READY;
        ret->address = slot->request;
        ret->time = PG_MIN(slot->time, (uint64_t)MAX_TICK_TIME);
        ret->source = (struct pg_record_source){slot->pid, slot->tid, pg_now()};
        if (atomic_compare_exchange_strong(&slot->word, &word, ret->ticket + PG_SLOT_TAKEN))
            return true;
    }
    return false;
}

/* False if the thread has given up waiting, or has been let go before. */
static bool let_go(const struct offered_tick *tick)
{
    if (!atomic_compare_exchange_strong(&tick->slot->word, &(unsigned){tick->ticket + PG_SLOT_TAKEN}, 0))
        return false;
    syscall(SYS_futex, &tick->slot->word, FUTEX_WAKE, INT_MAX);
    return true;
}

/* Only the waiting thread's process has this ticket at this address. */
static bool read_request(const struct pg_servers *servers, pid_t id, struct offered_tick *tick)
{
    return pg_remote_read(id, tick->address, &tick->request, sizeof tick->request) &&
           tick->request.cookie == servers->channel->cookie && tick->request.ticket == tick->ticket;
}

static bool read_from_any(const struct pg_servers *servers, const pg_pids *pids, struct offered_tick *tick)
{
    PG_EACH (pid, pids)
        if (read_request(servers, *pid, tick)) {
            tick->source.pid = tick->source.tid = *pid;
            return true;
        }
    return false;
}

/* A process in a pid namespace of its own does not know the id that it has in the recorder's. */
static bool find_nested_process(struct pg_servers *servers, struct offered_tick *tick)
{
    PG_HOLD_LOCK(&servers->process_lock);
    if (read_from_any(servers, &servers->nested, tick))
        return true;
    PG_AUTO_FREE pg_pids all = {0};
    pg_workload_processes(servers->setting.workload, &all);
    if (!read_from_any(servers, &all, tick))
        return false;
    if (servers->nested.count == REMEMBERED_PROCESSES)
        servers->nested.count = 0;
    pg_vec_push(&servers->nested, tick->source.pid);
    return true;
}

static bool find_thread(struct pg_servers *servers, struct offered_tick *tick)
{
    if (servers->ticks)
        return pg_channel_covers(servers->channel, tick->source.tid) && read_request(servers, tick->source.tid, tick);
    return read_request(servers, tick->source.tid, tick) || find_nested_process(servers, tick);
}

static void delete_bursts(struct pg_bursts **bursts)
{
    if (*bursts)
        pg_bursts_deinit(*bursts);
    free(*bursts);
}

static struct pg_bursts *take_unused_bursts(struct pg_servers *servers)
{
    PG_HOLD_LOCK(&servers->pool_lock);
    return servers->unused.count ? servers->unused.items[--servers->unused.count] : NULL;
}

static void keep_unused_bursts(struct pg_servers *servers, struct pg_bursts **bursts)
{
    PG_HOLD_LOCK(&servers->pool_lock);
    pg_vec_push(&servers->unused, *bursts);
    *bursts = NULL;
}

/* The mappings are looked at while the thread still waits, and under the lock, so that mappings and samples are dated
 * in the order in which they were found. False if the thread did not wait. */
static bool write_samples(struct pg_servers *servers, struct offered_tick *tick, struct pg_bursts *bursts)
{
    PG_HOLD_LOCK(&servers->process_lock);
    tick->source.time = pg_now();
    size_t kept = 0;
    PG_EACH (burst, &bursts->found)
        if (servers->ticks || pg_code_maps_cover(&servers->maps, tick->source, burst))
            bursts->found.items[kept++] = *burst;
    if (!let_go(tick))
        return false;
    pg_data_file_add_bursts(servers->setting.file, tick->source, bursts->found.items, kept);
    return true;
}

static struct pg_error *emulate(struct pg_servers *servers, struct offered_tick *tick, uint64_t time)
{
    struct pg_pace *pace = servers->setting.pace;
    PG_CLEANUP(delete_bursts) struct pg_bursts *bursts = take_unused_bursts(servers);
    if (!bursts) {
        bursts = pg_alloc(1, sizeof *bursts);
        PG_TRY(pg_bursts_init(bursts, servers->setting.options->stacks, (uint32_t)pg_now()));
    }
    if (pg_emulator_start_at_state(bursts->emulator, tick->source.tid, &tick->request.state)) {
        struct pg_burst_window window;
        pg_pace_window(pace, pg_emulator_left_system_call(bursts->emulator), time, &window);
        pg_bursts_take(bursts, tick->source, &window);
        if (write_samples(servers, tick, bursts))
            pg_pace_count_window(pace, &window, bursts);
        else
            pg_pace_count(pace, PG_TICK_LATE, 1);
    } else {
        pg_pace_count(pace, PG_TICK_OTHER_MODE, 1);
    }
    keep_unused_bursts(servers, &bursts);
    return NULL;
}

static struct pg_error *serve_tick(struct pg_servers *servers, struct offered_tick *tick)
{
    uint64_t started = pg_own_cpu_time();
    servers->channel->heartbeat++;
    if (!find_thread(servers, tick)) {
        tick->slot->dismissed = tick->ticket;
        return NULL;
    }
    servers->served++;
    uint64_t time = pg_pace_select(servers->setting.pace, tick->time), selected = pg_own_cpu_time();
    if (time)
        PG_TRY(emulate(servers, tick, time));
    pg_pace_charge(servers->setting.pace, WAKING_COST + selected - started, time ? pg_own_cpu_time() - selected : 0);
    return NULL;
}

static void release_tick(struct offered_tick *tick)
{
    if (tick->slot)
        let_go(tick);
}

static void end_emulating(struct pg_emulator_thread **thread)
{
    pg_emulator_thread_end(*thread);
}

static struct pg_error *serve_ticks(void *context)
{
    struct pg_servers *servers = context;
    PG_CLEANUP(end_emulating) struct pg_emulator_thread *emulating = pg_emulator_thread_begin();
    for (;;) {
        unsigned rings = servers->channel->doorbell;
        if (servers->is_stopping)
            return NULL;
        if (servers->ticks && servers->channel->note_count && !atomic_exchange(&servers->has_woken_ticks, true))
            servers->ticks->wake(servers->ticks);
        PG_CLEANUP(release_tick) struct offered_tick tick = {0};
        if (take_ready_slot(servers->channel, &tick)) {
            PG_TRY(serve_tick(servers, &tick));
        } else {
            tick.slot = NULL;
            syscall(SYS_futex, &servers->channel->doorbell, FUTEX_WAIT, rings, &(struct timespec){.tv_sec = 1});
        }
    }
}

/* No thread may wait for servers that are gone. */
static void fail(struct pg_servers *servers, struct pg_error *error)
{
    PG_HOLD_LOCK(&servers->pool_lock);
    servers->error = pg_error_first(servers->error, error);
    servers->channel->state = PG_CHANNEL_ENDED;
}

static void *run_server(void *servers)
{
    struct pg_error *error = pg_guard(serve_ticks, servers);
    if (error)
        fail(servers, error);
    return NULL;
}

struct pg_servers *pg_servers_start(struct pg_channel *channel, const struct pg_mechanism_setting *setting,
                                    struct pg_mechanism *ticks)
{
    struct pg_servers *servers = pg_alloc(1, sizeof *servers);
    *servers = (struct pg_servers){channel,
                                   *setting,
                                   ticks,
                                   .pool_lock = PTHREAD_MUTEX_INITIALIZER,
                                   .process_lock = PTHREAD_MUTEX_INITIALIZER,
                                   .maps = {.file = setting->file}};
    size_t count = PG_MIN(PG_MAX(setting->cpus->count, (size_t)MIN_SERVERS), (size_t)MAX_SERVERS);
    pg_vec_reserve(&servers->threads, count);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SERVER_STACK_SIZE);
    int failure = 0;
    for (pthread_t thread; count-- && !(failure = pthread_create(&thread, &attributes, run_server, servers));)
        pg_vec_push(&servers->threads, thread);
    pthread_attr_destroy(&attributes);
    if (!servers->threads.count)
        fail(servers, pg_error_new(PG_ERROR_SYSTEM, "cannot start a thread: %s\nraise ulimit -u", strerror(failure)));
    return servers;
}

uint64_t pg_servers_stop(struct pg_servers *servers, pg_warnings *warnings)
{
    if (!servers)
        return 0;
    servers->is_stopping = true;
    servers->channel->doorbell++;
    syscall(SYS_futex, &servers->channel->doorbell, FUTEX_WAKE, INT_MAX);
    PG_EACH (thread, &servers->threads)
        pthread_join(*thread, NULL);
    for (struct offered_tick tick; take_ready_slot(servers->channel, &tick);)
        let_go(&tick);
    PG_EACH (bursts, &servers->unused)
        delete_bursts(bursts);
    if (servers->error && warnings)
        pg_warnings_add(warnings, servers->error);
    else
        pg_error_destroy(servers->error);
    uint64_t served = servers->served;
    pg_code_maps_deinit(&servers->maps);
    free((void *)servers->unused.items);
    free(servers->threads.items);
    free(servers->nested.items);
    free(servers);
    return served;
}
