#include "record/software/agent/inside/threads.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <threads.h>

#include "record/software/agent/inside/handlers.h"
#include "record/software/agent/inside/jiffies.h"
#include "record/software/agent/inside/next.h"
#include "record/software/agent/inside/tick.h"

enum {
    /* Each thread costs two mappings and a queued signal, of which the program must not run short. */
    MAX_SAMPLED_THREADS = 2048,

    /* Both are multiples of any page size. */
    GUARD_SIZE = 64 * 1024,
    THREAD_OFFSET = 512 * 1024,

    SKIPPED_KEYS = 16,
    MAX_WAIT_MILLISECONDS = 2000,
};

static pthread_key_t ending_key;
static atomic_uint thread_count;
static _Thread_local __attribute__((tls_model("initial-exec"))) struct pg_agent_thread *current;

static struct pg_agent_thread *make_thread(void)
{
    if (thread_count >= MAX_SAMPLED_THREADS)
        return NULL;
    long address = PG_CALL(SYS_mmap, NULL, THREAD_OFFSET + sizeof(struct pg_agent_thread), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0)
        return NULL;
    PG_CALL(SYS_mprotect, address, GUARD_SIZE, PROT_NONE);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    struct pg_agent_thread *thread = (struct pg_agent_thread *)(address + THREAD_OFFSET);
    thread->is_used = true;
    thread_count++;
    struct pg_agent_thread *first = pg_self.threads;
    do
        thread->next = first;
    while (!atomic_compare_exchange_weak(&pg_self.threads, &first, thread));
    return thread;
}

/* NULL if the next thread is not to be sampled. */
static struct pg_agent_thread *reserve_thread(void)
{
    if (!pg_work_begin())
        return NULL;
    struct pg_agent_thread *thread = NULL;
    if (pg_recorder_is_alive() && pg_is_own_process()) {
        thread = pg_self.threads;
        while (thread && (thread->is_used || atomic_exchange(&thread->is_used, true)))
            thread = thread->next;
        if (!thread && !(thread = make_thread()))
            pg_note_own_absence(PG_ABSENCE_RESOURCES);
    }
    pg_work_end();
    return thread;
}

static void start_timer(struct pg_agent_thread *thread)
{
    thread->tid = (pid_t)PG_CALL(SYS_gettid);
    struct sigevent event = {
        .sigev_value.sival_ptr = thread, .sigev_signo = PG_AGENT_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = thread->tid;
    int timer = 0;
    if (PG_CALL(SYS_timer_create, PG_JIFFY_USER_CLOCK, &event, &timer) != 0) {
        pg_note_own_absence(PG_ABSENCE_RESOURCES);
        return;
    }
    thread->timer = timer + 1;
    pg_jiffies_begin(&thread->scale);
    thread->presence = (struct pg_agent_presence){pg_self.setting.cookie, thread->tid};
    pg_self.channel->presences[thread->tid % PG_CHANNEL_THREADS] = (uintptr_t)&thread->presence;
    struct itimerspec times = {{0, PG_TIMER_INTERVAL}, {0, PG_TIMER_INTERVAL}};
    PG_CALL(SYS_timer_settime, timer, 0, &times, NULL);
}

static void hide_program_stack(struct pg_agent_thread *thread)
{
    stack_t own = pg_thread_own_stack(thread);
    thread->hides_stack = PG_CALL(SYS_sigaltstack, &own, &thread->program_stack) == 0;
}

/* This fails while a handler is running on the agent's stack. */
static void restore_program_stack(struct pg_agent_thread *thread)
{
    if (thread->hides_stack && PG_CALL(SYS_sigaltstack, &thread->program_stack, NULL) == 0 && pg_is_own_process())
        thread->hides_stack = false;
}

/* A library's own thrd_create calls pthread_create, so a thread may get here twice. */
static void begin_thread(struct pg_agent_thread *thread)
{
    if (current || !pg_work_begin())
        return;
    current = thread;
    pthread_setspecific(ending_key, thread);
    hide_program_stack(thread);
    if (thread->hides_stack && pg_handlers_take_signal())
        start_timer(thread);
    pg_work_end();
}

static void end_thread(void *ending)
{
    struct pg_agent_thread *thread = ending;
    if (!pg_work_begin())
        return;
    if (thread->timer)
        pg_jiffies_end(&thread->scale);
    pg_thread_stop_timer(thread);
    restore_program_stack(thread);
    current = NULL;
    thread->is_used = thread->hides_stack;
    pg_work_end();
}

__attribute__((destructor)) static void end_process(void)
{
    if (!current || !current->timer || !pg_work_begin())
        return;
    if (pg_is_own_process())
        pg_jiffies_end(&current->scale);
    pg_work_end();
}

static void *run_posix_thread(void *argument)
{
    struct pg_agent_thread *thread = argument;
    begin_thread(thread);
    return ((void *(*)(void *))thread->routine)(thread->argument);
}

static int run_c11_thread(void *argument)
{
    struct pg_agent_thread *thread = argument;
    begin_thread(thread);
    return ((thrd_start_t)thread->routine)(thread->argument);
}

static void take_signal_back(void)
{
    if (pg_work_begin()) {
        pg_handlers_take_signal();
        pg_work_end();
    }
}

static int wrap_pthread_create(pthread_t *ret, const pthread_attr_t *attributes, void *(*routine)(void *),
                               void *argument)
{
    struct pg_agent_thread *thread = reserve_thread();
    if (!thread)
        return PG_NEXT(pthread_create, wrap_pthread_create)(ret, attributes, routine, argument);
    thread->routine = (pg_any_function *)routine;
    thread->argument = argument;
    int result = PG_NEXT(pthread_create, wrap_pthread_create)(ret, attributes, run_posix_thread, thread);
    if (result != 0)
        thread->is_used = false;
    take_signal_back();
    return result;
}
PG_WRAP(pthread_create, wrap_pthread_create);

static int wrap_thrd_create(thrd_t *ret, thrd_start_t routine, void *argument)
{
    struct pg_agent_thread *thread = reserve_thread();
    if (!thread)
        return PG_NEXT(thrd_create, wrap_thrd_create)(ret, routine, argument);
    thread->routine = (pg_any_function *)routine;
    thread->argument = argument;
    int result = PG_NEXT(thrd_create, wrap_thrd_create)(ret, run_c11_thread, thread);
    take_signal_back();
    return result; /* what means success differs among libraries, so `thread` stays reserved */
}
PG_WRAP(thrd_create, wrap_thrd_create);

/* The child has one thread, which keeps its signal stack and has no timer. */
static void restart_after_fork(void)
{
    pg_self.working = 0;
    if (!pg_work_begin())
        return;
    pg_self.pid = (pid_t)PG_CALL(SYS_getpid);
    pg_self.noted = 0;
    bool was_sampled = current && current->timer;
    for (struct pg_agent_thread *thread = pg_self.threads; thread; thread = thread->next)
        if (thread->is_used) {
            thread->timer = 0;
            thread->presence.tid = 0;
            thread->is_used = thread == current;
        }
    if (was_sampled && pg_recorder_is_alive() && pg_handlers_take_signal())
        start_timer(current);
    pg_work_end();
}

/* The lowest keys are left to the program, because some programs use key 0 before they have made it. */
static bool make_ending_key(void)
{
    pthread_key_t skipped[SKIPPED_KEYS];
    size_t count = 0;
    while (count < SKIPPED_KEYS && pthread_key_create(&skipped[count], NULL) == 0)
        count++;
    bool is_made = pthread_key_create(&ending_key, end_thread) == 0;
    while (count)
        pthread_key_delete(skipped[--count]);
    return is_made;
}

void pg_threads_start(void)
{
    struct pg_agent_thread *thread = NULL;
    if (!make_ending_key() || pthread_atfork(NULL, NULL, restart_after_fork) != 0)
        pg_stand_down(PG_ABSENCE_RESOURCES, false);
    else if ((thread = reserve_thread()))
        begin_thread(thread);
}

static void sleep_for_a_millisecond(void)
{
    unsigned never_changed = 0;
    struct timespec timeout = {0, 1000000};
    PG_CALL(SYS_futex, &never_changed, FUTEX_WAIT, 0, &timeout);
}

/* The signal is pending before a tick, and blocked during one. */
static bool is_in_tick(const struct pg_agent_thread *thread)
{
    if (!pg_self.follows_execs)
        return false; /* a filter forbids reading files */
    struct pg_task_facts facts = pg_task_facts_read(thread->tid);
    return (facts.pending_signals | facts.blocked_signals) & pg_signal_bit(PG_AGENT_SIGNAL);
}

/* The waits are bounded, because the caller may be a signal handler that has interrupted the agent's work. */
void pg_stand_down(enum pg_absence reason, bool waits_for_returns)
{
    if (!pg_work_begin())
        return;
    bool is_own = pg_is_own_process();
    pg_note_own_absence(reason);
    pg_self.is_active = false;
    pg_self.has_stray_timers = !is_own;
    pg_work_end();
    int waited = 0;
    for (; is_own && pg_self.working && waited < MAX_WAIT_MILLISECONDS; waited++)
        sleep_for_a_millisecond();
    for (struct pg_agent_thread *thread = pg_self.threads; thread; thread = thread->next)
        pg_thread_stop_timer(thread);
    for (struct pg_agent_thread *thread = pg_self.threads; thread && is_own && waits_for_returns; thread = thread->next)
        for (; thread->is_used && is_in_tick(thread) && waited < MAX_WAIT_MILLISECONDS; waited++)
            sleep_for_a_millisecond();
    if (current)
        restore_program_stack(current);
}

/* Whether the agent keeps the calling thread's signal stack for the program. If the kernel has the program's stack and
 * the program replaces it, the agent's own takes its place again. */
static bool keeps_stack(struct pg_agent_thread *thread, bool is_replaced)
{
    if (is_replaced && !thread->hides_stack && thread->timer && pg_work_begin()) {
        if (pg_is_own_process())
            hide_program_stack(thread);
        pg_work_end();
    }
    return thread->hides_stack;
}

/* The kernel gets what is not valid, so that it gives the error, and what has flags that the agent cannot imitate. */
static int change_hidden_stack(struct pg_agent_thread *thread, const stack_t *stack)
{
    bool is_plain = stack->ss_flags == SS_DISABLE ||
                    ((!stack->ss_flags || stack->ss_flags == SS_ONSTACK) && stack->ss_size >= pg_host_min_signal_stack);
    bool is_working = pg_work_begin(), is_own = !is_working || pg_is_own_process();
    int result = 0;
    if (is_plain && is_working && is_own) {
        thread->program_stack = stack->ss_flags == SS_DISABLE
                                    ? (stack_t){.ss_flags = SS_DISABLE}
                                    : (stack_t){.ss_sp = stack->ss_sp, .ss_size = stack->ss_size};
    } else if ((result = PG_NEXT(sigaltstack, pg_threads_change_signal_stack)(stack, NULL)) == 0 && is_own) {
        thread->hides_stack = false;
        if (is_working) {
            pg_thread_stop_timer(thread);
            pg_note_own_absence(PG_ABSENCE_SIGNAL_STACK);
        }
    }
    if (is_working)
        pg_work_end();
    return result;
}

int pg_threads_change_signal_stack(const stack_t *stack, stack_t *ret_old)
{
    struct pg_agent_thread *thread = current;
    if (!thread || !keeps_stack(thread, stack))
        return PG_NEXT(sigaltstack, pg_threads_change_signal_stack)(stack, ret_old);
    stack_t old = thread->program_stack, own = pg_thread_own_stack(thread);
    if (!(old.ss_flags & SS_DISABLE) && pg_stack_contains(&own, (uintptr_t)&old))
        old.ss_flags |= SS_ONSTACK;
    if (stack && old.ss_flags & SS_ONSTACK) {
        errno = EPERM;
        return -1;
    }
    if (stack && change_hidden_stack(thread, stack) != 0)
        return -1;
    if (ret_old)
        *ret_old = old;
    return 0;
}
PG_WRAP(sigaltstack, pg_threads_change_signal_stack);
