/* Watches the calls with which a program confines itself, lets itself be traced, or takes the agent's signal. The agent
 * stands down before such a call takes effect. libseccomp goes through these functions too. */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

#include "record/software/agent/filter.h"
#include "record/software/agent/inside/exec.h"
#include "record/software/agent/inside/next.h"
#include "record/software/agent/inside/threads.h"

enum { SET_SYSCALL_USER_DISPATCH = 59 };

/* The functions below take their optional arguments as plain ones, which both hosts pass in the same way. */
static void *as_pointer(long argument)
{
    return (void *)argument; /* NOLINT(performance-no-int-to-ptr) */
}

/* Programs pass no filter to find out what the kernel supports. Returns whether the agent works on under a new one. */
static bool judge_filter(const struct sock_fprog *filter, bool is_for_all_threads)
{
    if (!pg_self.is_active || !filter || !filter->filter)
        return false;
    if (!pg_filter_allows(filter, PG_WORK_SAMPLING))
        pg_stand_down(PG_ABSENCE_SECCOMP, is_for_all_threads);
    if (!pg_filter_allows(filter, PG_WORK_FOLLOWING_EXEC))
        pg_self.follows_execs = false;
    return pg_self.is_active;
}

static bool watch_prctl(long option, long mode, long filter)
{
    if (((int)option == PR_SET_SECCOMP && mode == SECCOMP_MODE_STRICT) ||
        ((int)option == SET_SYSCALL_USER_DISPATCH && mode))
        pg_stand_down(PG_ABSENCE_SECCOMP, false);
    return (int)option == PR_SET_SECCOMP && mode == SECCOMP_MODE_FILTER && judge_filter(as_pointer(filter), false);
}

static bool watch_seccomp(unsigned operation, unsigned flags, long filter)
{
    if (operation == SECCOMP_SET_MODE_STRICT && !flags && !filter)
        pg_stand_down(PG_ABSENCE_SECCOMP, false);
    return operation == SECCOMP_SET_MODE_FILTER && judge_filter(as_pointer(filter), flags & SECCOMP_FILTER_FLAG_TSYNC);
}

/* A tracer would see each tick as a stop. */
static void watch_ptrace(long request)
{
    if ((int)request == PTRACE_TRACEME)
        pg_stand_down(PG_ABSENCE_TRACED, false);
}

/* A tick that is blocked stays pending, and would interrupt a later call that unblocks it, such as ppoll. */
static void watch_mask(long how, const uint64_t *mask)
{
    if ((int)how != SIG_UNBLOCK && mask && pg_self.is_active && *mask & pg_signal_bit(PG_AGENT_SIGNAL))
        pg_stand_down(PG_ABSENCE_SIGNAL, false);
}

static int wrap_prctl(int option, long a, long b, long c, long d)
{
    bool is_judged = watch_prctl(option, a, b);
    int result = PG_NEXT(prctl, wrap_prctl)(option, a, b, c, d);
    pg_self.known_filters += is_judged && result == 0;
    return result;
}
PG_WRAP(prctl, wrap_prctl);

static long wrap_ptrace(int request, pid_t pid, void *address, void *data)
{
    watch_ptrace(request);
    return PG_NEXT(ptrace, wrap_ptrace)(request, pid, address, data);
}
PG_WRAP(ptrace, wrap_ptrace);

static long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    bool is_judged = false;
    switch (number) {
    case SYS_execve: return pg_exec(as_pointer(a), as_pointer(b), as_pointer(c));
    case SYS_execveat: return pg_exec_at((int)a, as_pointer(b), as_pointer(c), as_pointer(d), (int)e);
    case SYS_sigaltstack: return pg_threads_change_signal_stack(as_pointer(a), as_pointer(b));
    case SYS_prctl: is_judged = watch_prctl(a, b, c); break;
    case SYS_seccomp: is_judged = watch_seccomp((unsigned)a, (unsigned)b, c); break;
    case SYS_ptrace: watch_ptrace(a); break;
    case SYS_rt_sigprocmask: watch_mask(a, as_pointer(b)); break;
    case SYS_rt_sigaction:
        if ((int)a == PG_AGENT_SIGNAL && b)
            pg_stand_down(PG_ABSENCE_SIGNAL, true);
        break;
    default: break;
    }
    if (!is_judged)
        return PG_NEXT(syscall, wrap_syscall)(number, a, b, c, d, e, f);
    long result = PG_NEXT(syscall, wrap_syscall)(number, a, b, c, d, e, f);
    pg_self.known_filters += result >= 0;
    return result;
}
PG_WRAP(syscall, wrap_syscall);
