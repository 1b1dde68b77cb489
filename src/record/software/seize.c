#include "record/software/seize.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <time.h>
#include <unistd.h>

#include "record/procfs.h"

enum { ALARM = SIGURG, PATIENCE = 5 * PG_MILLISECOND };

/* Returning would not do: the kernel restarts this call whatever the handler's flags say. */
static void abandon(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    if (info->si_code == SI_TIMER)
        siglongjmp(*(sigjmp_buf *)info->si_value.sival_ptr, 1);
}

/* Returns an errno value. */
static int attach_impatiently(pid_t tid)
{
    sigjmp_buf escape;
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = ALARM, .sigev_value.sival_ptr = &escape};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
        return errno;
    struct sigaction old_action;
    sigset_t alarm, old_mask;
    sigemptyset(&alarm);
    sigaddset(&alarm, ALARM);
    sigaction(ALARM, &(struct sigaction){.sa_sigaction = abandon, .sa_flags = SA_SIGINFO}, &old_action);
    sigprocmask(SIG_UNBLOCK, &alarm, &old_mask);
    volatile int result = ETIMEDOUT;
    if (!sigsetjmp(escape, 0)) {
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = PATIENCE}, NULL);
        result = ptrace(PTRACE_SEIZE, tid, NULL, PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC) == 0 ? 0 : errno;
        timer_settime(timer, 0, &(struct itimerspec){0}, NULL);
    }
    timer_delete(timer);
    sigaction(ALARM, &old_action, NULL);
    sigprocmask(SIG_SETMASK, &old_mask, NULL);
    return result;
}

pid_t pg_seize(pid_t pid, pid_t tid)
{
    int number = attach_impatiently(tid);
    bool maybe = number == 0 || number == ETIMEDOUT; /* the alarm may have come just after success */
    if (maybe && ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0)
        return tid;
    if (maybe && getpgid(tid) < 0 && ptrace(PTRACE_INTERRUPT, pid, NULL, NULL) == 0)
        return pid;
    errno = number;
    return 0;
}
