/* Sampling without branch records. A thread is traced only for the moment of a sample: we attach, stop it, emulate
 * what it will do next, and detach. No code is patched and no signal sent, so there is nothing to leave behind. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/sampler.h"
#include "record/software/bursts.h"
#include "record/software/family.h"
#include "record/software/permission.h"
#include "record/software/seize.h"
#include "record/software/syscalls.h"

enum {
    DEFAULT_FREQUENCY = 1000,
    DEFAULT_COST_FACTOR = 4, /* by default a thread runs at least this many times as long as it is held */
    COST_SMOOTHING = 256,    /* stops; slow, so that costly code is not sampled less than cheap code */
    FIRST_SMOOTHING = 16,
    MAX_STOP_COST = 10 * PG_MILLISECOND,
    SCAN_PERIOD = 5 * PG_MILLISECOND,
    SCAN_COST_FACTOR = 30,
    STOP_PATIENCE = PG_MILLISECOND / 5, /* a thread that takes longer to stop is waiting for a processor */
    RELEASE_PATIENCE = 2 * PG_SECOND,
};

/* A thread that we are attached to. */
struct hold {
    pid_t tid;
    uint64_t since;
    bool transferring;
    struct pg_transfer transfer;
};

struct software {
    struct pg_sampler sampler;
    struct pg_workload *workload;
    struct pg_family family;
    struct pg_bursts bursts;
    PG_VEC(struct hold) holds;
    uint64_t period, next_tick, next_scan;
    uint64_t held_time, stop_cost, refusals;
    uint16_t stops;
    bool adaptive, started, releasing;
};

static struct hold *hold_of(const struct software *software, pid_t tid)
{
    PG_EACH (hold, &software->holds)
        if (hold->tid == tid)
            return hold;
    return NULL;
}

static void sample(struct software *software, pid_t tid)
{
    struct pg_family *family = &software->family;
    struct pg_thread *thread = pg_family_thread(family, tid);
    struct pg_thread_status status;
    if (!thread || !pg_emulator_start_at_stop(software->bursts.emulator, tid) ||
        !pg_thread_status_read(thread->process->pid, tid, &family->scratch, &status))
        return;
    struct pg_record_source origin = {thread->process->pid, tid, pg_now()};
    pg_code_map_update(&thread->process->map, origin, &status, software->bursts.file);
    pg_bursts_take(&software->bursts, &thread->process->map, origin);
}

/* Returns whether the thread stays attached. A stop for job control gives EINTR without us too, so that stays. */
static bool use_stop(struct software *software, struct hold *hold, int status)
{
    if (status >> 16 == PTRACE_EVENT_EXEC)
        return false;
    if (hold->transferring)
        return pg_transfer_continue(&hold->transfer, hold->tid, status, software->releasing);
    struct user_regs_struct registers;
    bool job_control = status >> 16 && WSTOPSIG(status) != SIGTRAP;
    if (job_control || ptrace(PTRACE_GETREGS, hold->tid, NULL, &registers) != 0 ||
        pg_syscall_is_unfinished(hold->tid, &registers) || pg_stop_signal(status))
        return false;
    hold->transferring = pg_transfer_start(&hold->transfer, hold->tid, &registers);
    bool in_user_code = !pg_syscall_is_under_way(&registers); /* else the time went to the kernel, or to waking up */
    if (in_user_code && !software->releasing)
        sample(software, hold->tid);
    return hold->transferring;
}

static void account(struct software *software, uint64_t held)
{
    software->held_time += held;
    if (software->stops < COST_SMOOTHING)
        software->stops++;
    uint64_t weight = (uint64_t)software->stops + FIRST_SMOOTHING;
    software->stop_cost = (software->stop_cost * (weight - 1) + PG_MIN(held, MAX_STOP_COST)) / weight;
}

static void handle_status(struct software *software, pid_t tid, int status)
{
    pg_workload_note(software->workload, tid, status);
    struct hold *hold = hold_of(software, tid), stranger = {.tid = tid}; /* an exec gives a thread its leader's id */
    if (WIFSTOPPED(status)) {
        uint64_t start = pg_now();
        if (use_stop(software, hold ? hold : &stranger, status))
            return;
        ptrace(PTRACE_DETACH, tid, NULL, (long)pg_stop_signal(status));
        account(software, pg_now() - (hold && start - hold->since < STOP_PATIENCE ? hold->since : start));
    }
    if (hold)
        *hold = software->holds.items[--software->holds.count];
}

static void collect(struct software *software)
{
    int status;
    for (pid_t tid; (tid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;)
        handle_status(software, tid, status);
}

/* Until the thread is released, or with 0 all of them. */
static void collect_until(struct software *software, pid_t tid, uint64_t deadline)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (uint64_t now; (tid ? hold_of(software, tid) != NULL : software->holds.count) && (now = pg_now()) < deadline;) {
        sigtimedwait(&child, NULL, &(struct timespec){.tv_nsec = (long)PG_MIN(deadline - now, SCAN_PERIOD)});
        collect(software);
    }
}

/* An exec by a second thread ends its id, and the tracing of its leader, without a report. */
static void forget_vanished(struct software *software)
{
    for (size_t i = software->holds.count; i--;)
        if (pg_proc_number(software->holds.items[i].tid, "TracerPid") != (uint64_t)getpid())
            software->holds.items[i] = software->holds.items[--software->holds.count];
}

/* Replaces that of a leader whose id an exec has given to this thread. */
static void add_hold(struct software *software, pid_t tid)
{
    struct hold *old = hold_of(software, tid), hold = {.tid = tid, .since = pg_now()};
    if (old)
        *old = hold;
    else
        pg_vec_push(&software->holds, hold);
}

static uint64_t period_of(const struct software *software)
{
    return software->adaptive ? PG_MAX(software->period, DEFAULT_COST_FACTOR * software->stop_cost) : software->period;
}

/* One at a time, so that no thread stands waiting for its turn. */
static void tick(struct software *software)
{
    uint64_t period = period_of(software);
    PG_EACH (ready, &software->family.ready) {
        struct pg_thread *thread = *ready;
        if (hold_of(software, thread->tid) || !pg_family_look_at(&software->family, thread) || thread->credit < period)
            continue;
        thread->credit -= period;
        pid_t tid = pg_seize(thread->process->pid, thread->tid);
        if (tid) {
            add_hold(software, tid);
            collect_until(software, tid, pg_now() + STOP_PATIENCE);
        } else if (errno == EPERM && pg_family_look_at(&software->family, thread)) {
            software->refusals++;
        }
    }
}

static void start_sampling(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    software->started = true;
    software->family.cpu_time = 0;
}

static uint64_t work(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    collect(software);
    uint64_t now = pg_now();
    if (now >= software->next_scan) {
        uint64_t spent = pg_own_cpu_time();
        pg_family_scan(&software->family);
        forget_vanished(software);
        pg_data_file_end_round(software->bursts.file);
        software->next_scan = now + PG_MAX(SCAN_PERIOD, SCAN_COST_FACTOR * (pg_own_cpu_time() - spent));
    }
    if (!software->started)
        return software->next_scan;
    if (now >= software->next_tick) {
        tick(software);
        double jitter = 0.5 + erand48(software->bursts.seed);
        software->next_tick = pg_now() + (uint64_t)(jitter * (double)period_of(software));
    }
    return software->family.ready.count ? PG_MIN(software->next_tick, software->next_scan) : software->next_scan;
}

/* A thread that does not stop in time is in an uninterruptible sleep. It is detached when it is reaped, or we exit. */
static void release(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    software->releasing = true;
    forget_vanished(software);
    PG_EACH (hold, &software->holds)
        ptrace(PTRACE_INTERRUPT, hold->tid, NULL, NULL);
    collect(software);
    collect_until(software, 0, pg_now() + RELEASE_PATIENCE);
    software->releasing = false;
}

static void finish(struct pg_sampler *sampler, struct pg_record_stats *stats)
{
    struct software *software = (struct software *)sampler;
    pg_family_scan(&software->family);
    stats->refusals = software->refusals;
    stats->held_seconds = pg_seconds(software->held_time);
    stats->program_seconds = pg_seconds(software->family.cpu_time);
}

static void destroy(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    pg_family_deinit(&software->family);
    pg_emulator_destroy(software->bursts.emulator);
    free(software->holds.items);
    free(software);
}

struct pg_error *pg_software_create(const struct pg_record_options *options, struct pg_workload *workload,
                                    struct pg_data_file *file, struct pg_sampler **ret)
{
    PG_EACH (pid, &workload->pids)
        PG_TRY(pg_tracing_check(*pid, workload->is_command));
    struct pg_emulator *emulator;
    PG_TRY(pg_emulator_create(&emulator));
    uint64_t frequency = options->frequency ? options->frequency : DEFAULT_FREQUENCY;
    struct software *software = pg_alloc(1, sizeof *software);
    *software = (struct software){
        .sampler = {pg_data_file_layout(options->stacks), -1, start_sampling, work, release, finish, destroy},
        .workload = workload,
        .family = {.roots = &workload->pids, .adopter = workload->is_command ? getpid() : 0},
        .bursts = {.emulator = emulator, .file = file, .stacks = options->stacks},
        .period = PG_SECOND / frequency,
        .adaptive = !options->frequency};
    software->sampler.attr.type = PERF_TYPE_SOFTWARE;
    software->sampler.attr.config = PERF_COUNT_SW_TASK_CLOCK;
    software->sampler.attr.sample_freq = frequency;
    prctl(PR_SET_CHILD_SUBREAPER, workload->is_command); /* orphans stay our descendants, which Yama lets us trace */
    prctl(PR_SET_TIMERSLACK, 1); /* or our ticks would be merged with the program's own timers */
    pg_family_scan(&software->family);
    *ret = &software->sampler;
    return NULL;
}
