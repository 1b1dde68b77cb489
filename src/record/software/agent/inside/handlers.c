#include "record/software/agent/inside/handlers.h"

#include "record/software/agent/inside/next.h"
#include "record/software/agent/inside/tick.h"

enum {
    LAST_SIGNAL = 64,
    CANCEL_SIGNAL = 32,          /* glibc's, whose handler unwinds the stack */
    MIN_SHARED_STACK = 32 * 1024 /* a program's signal stack of this size has room for a tick besides its handlers */
};

/* By signal: what the program has installed behind the shim. */
struct program_action {
    pg_signal_handler *_Atomic handler;
    atomic_bool wants_info, is_reset_on_delivery;
};

static struct program_action actions[LAST_SIGNAL + 1];

/* Real-time signals must keep their order, which sending one again would not. So a tick blocks those with a handler. */
static atomic_uint_least64_t blocked_in_ticks;

static pg_signal_handler *_Atomic previous_handler;

static long change_action(int number, const struct pg_kernel_action *action, struct pg_kernel_action *ret_old)
{
    return PG_CALL(SYS_rt_sigaction, number, action, ret_old, sizeof action->mask);
}

static bool is_function(pg_signal_handler *handler)
{
    return (uintptr_t)handler != (uintptr_t)SIG_DFL && (uintptr_t)handler != (uintptr_t)SIG_IGN;
}

static uint64_t *interrupted_mask(ucontext_t *context)
{
    return (uint64_t *)&context->uc_sigmask;
}

static void on_agent_signal(int number, siginfo_t *info, void *context)
{
    pg_signal_handler *previous = previous_handler;
    if (info->si_code == SI_TIMER) {
        pg_tick_offer(info, context);
    } else if (is_function(previous)) {
        previous(number, info, context);
    } else if (!previous && pg_work_begin()) { /* the default action ends the process */
        change_action(number, &(struct pg_kernel_action){0}, NULL);
        PG_CALL(SYS_rt_tgsigqueueinfo, PG_CALL(SYS_getpid), PG_CALL(SYS_gettid), number, info);
        pg_work_end();
    }
}

bool pg_handlers_take_signal(void)
{
    struct pg_kernel_action old = {0}, action = {.handler = on_agent_signal,
                                                 .flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART,
                                                 .mask = blocked_in_ticks | pg_signal_bit(CANCEL_SIGNAL)};
    if (change_action(PG_AGENT_SIGNAL, NULL, &old) != 0)
        return false;
    if (old.handler != on_agent_signal)
        previous_handler = old.handler;
    else if (old.mask == action.mask)
        return true;
    pg_host_complete_action(&action);
    return change_action(PG_AGENT_SIGNAL, &action, NULL) == 0;
}

static void shim(int number, siginfo_t *info, void *context);

/* The signal stays blocked until the calling handler returns. */
static bool send_again(int number, const siginfo_t *info)
{
    uint64_t bit = pg_signal_bit(number), before = 0;
    PG_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &bit, &before, sizeof bit);
    if (PG_CALL(SYS_rt_tgsigqueueinfo, PG_CALL(SYS_getpid), PG_CALL(SYS_gettid), number, info) != 0) {
        PG_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
        return false;
    }
    struct pg_kernel_action action = {0};
    if (actions[number].is_reset_on_delivery && change_action(number, NULL, &action) == 0 && !action.handler) {
        action.handler = shim;
        change_action(number, &action, NULL);
    }
    return true;
}

static bool put_off_until_after_tick(int number, const siginfo_t *info, ucontext_t *context)
{
    if (!send_again(number, info))
        return false;
    *interrupted_mask(context) |= pg_signal_bit(number);
    return true;
}

static bool move_to_program_stack(struct pg_agent_thread *thread, int number, const siginfo_t *info,
                                  ucontext_t *context)
{
    if (!send_again(number, info))
        return false;
    if (thread->program_stack.ss_size < MIN_SHARED_STACK && thread->timer) {
        pg_thread_stop_timer(thread);
        pg_note_own_absence(PG_ABSENCE_SIGNAL_STACK);
    }

    /* Returning from the handler restores the mask, and installs the stack that the context names. */
    uint64_t all = UINT64_MAX;
    PG_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
    pg_host_replace_signal_stack(&thread->program_stack, pg_host_stack_pointer(context));
    context->uc_stack = thread->program_stack;
    thread->hides_stack = !pg_is_own_process();
    return true;
}

/* The thread whose hidden signal stack should have been used for this signal, or NULL. A signal that only sigsuspend or
 * the like had unblocked would not arrive a second time, so its handler stays on the agent's stack. */
static struct pg_agent_thread *thread_on_wrong_stack(int number, ucontext_t *context)
{
    const stack_t *stack = &context->uc_stack;
    if (stack->ss_size != PG_AGENT_STACK_SIZE || !pg_stack_contains(stack, (uintptr_t)context) ||
        *interrupted_mask(context) & pg_signal_bit(number))
        return NULL;
    struct pg_agent_thread *thread = (struct pg_agent_thread *)((char *)stack->ss_sp + PG_AGENT_STACK_SIZE);
    return thread->program_stack.ss_flags & SS_DISABLE ? NULL : thread;
}

/* It is a function of its own, so that the shim takes none of the stack that the program's handler needs. */
__attribute__((noinline)) static bool deliver_later(int number, const siginfo_t *info, ucontext_t *context)
{
    bool was_on_signal_stack = pg_stack_contains(&context->uc_stack, pg_host_stack_pointer(context));
    bool is_in_tick = was_on_signal_stack && *interrupted_mask(context) & pg_signal_bit(PG_AGENT_SIGNAL);
    struct pg_agent_thread *thread = was_on_signal_stack ? NULL : thread_on_wrong_stack(number, context);
    if (!(is_in_tick || thread) || !pg_work_begin())
        return false;
    bool is_later =
        thread ? move_to_program_stack(thread, number, info, context) : put_off_until_after_tick(number, info, context);
    pg_work_end();
    return is_later;
}

static void shim(int number, siginfo_t *info, void *context)
{
    if (!deliver_later(number, info, context))
        actions[number].handler(number, info, context);
}

static void remember(int number, pg_signal_handler *handler, unsigned long flags)
{
    actions[number].handler = handler;
    actions[number].wants_info = flags & SA_SIGINFO;
    actions[number].is_reset_on_delivery = flags & SA_RESETHAND;
}

static void update_tick_mask(int number, bool has_handler)
{
    if (number <= PG_AGENT_SIGNAL)
        return;
    if (has_handler)
        blocked_in_ticks |= pg_signal_bit(number);
    else
        blocked_in_ticks &= ~pg_signal_bit(number);
    pg_handlers_take_signal();
}

/* A child of vfork has handlers of its own, but shares the table with its parent. */
static bool begin_change(void)
{
    if (!pg_work_begin())
        return false;
    if (pg_is_own_process())
        return true;
    pg_work_end();
    return false;
}

static int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *ret_old)
{
    if (number < 1 || number > LAST_SIGNAL)
        return PG_NEXT(sigaction, wrap_sigaction)(number, action, ret_old);
    pg_signal_handler *old_handler = actions[number].handler;
    bool added_info = old_handler && !actions[number].wants_info, is_working = action && begin_change();
    bool has_handler = action && is_function(action->sa_sigaction);
    struct sigaction shimmed;
    if (is_working && has_handler && action->sa_sigaction != shim) {
        remember(number, action->sa_sigaction, (unsigned)action->sa_flags);
        shimmed = *action;
        shimmed.sa_sigaction = shim;
        shimmed.sa_flags |= SA_SIGINFO;
        action = &shimmed;
    }
    if (is_working) {
        update_tick_mask(number, has_handler);
        pg_work_end();
    }
    int result = PG_NEXT(sigaction, wrap_sigaction)(number, action, ret_old);
    if (result == 0 && ret_old) {
        bool was_reset = !ret_old->sa_sigaction && (unsigned)ret_old->sa_flags & SA_RESETHAND;
        if (added_info && (ret_old->sa_sigaction == shim || was_reset))
            ret_old->sa_flags &= ~SA_SIGINFO;
        if (ret_old->sa_sigaction == shim)
            ret_old->sa_sigaction = old_handler;
    }
    return result;
}
PG_WRAP(sigaction, wrap_sigaction);

/* The older functions each have their own flags, so the C library installs the handler and the shim is added then. */
static sighandler_t install_with(sighandler_t (*install)(int, sighandler_t), int number, sighandler_t handler)
{
    sighandler_t old = install(number, handler);
    if (old == SIG_ERR)
        return old;
    if ((uintptr_t)old == (uintptr_t)shim)
        old = (sighandler_t)(pg_any_function *)actions[number].handler;
    if (!begin_change())
        return old;
    struct pg_kernel_action action = {0};
    if (change_action(number, NULL, &action) == 0 && is_function(action.handler) && action.handler != shim) {
        remember(number, action.handler, action.flags);
        action.handler = shim;
        action.flags |= SA_SIGINFO;
        change_action(number, &action, NULL);
    }
    update_tick_mask(number, is_function(action.handler));
    pg_work_end();
    return old;
}

static sighandler_t wrap_signal(int number, sighandler_t handler)
{
    return install_with(PG_NEXT(signal, wrap_signal), number, handler);
}
PG_WRAP(signal, wrap_signal);
PG_WRAP(bsd_signal, wrap_signal);

static sighandler_t wrap_sysv_signal(int number, sighandler_t handler)
{
    return install_with(PG_NEXT(__sysv_signal, wrap_signal), number, handler);
}
PG_WRAP(sysv_signal, wrap_sysv_signal);
PG_WRAP(__sysv_signal, wrap_sysv_signal);
