#include "record/software/stop.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "record/software/syscalls.h"

/* Leaves the status uncollected. If profgen is killed now, a signal that the thread was about to get is then still
 * delivered, and the end of a child of ours is left for the main thread to find. An exec can change the thread's id. */
static bool wait_for_stop(siginfo_t *ret)
{
    int old_state, result;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &old_state);
    do
        result = waitid(P_ALL, 0, ret, WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD);
    while (result != 0 && errno == EINTR);
    pthread_setcancelstate(old_state, &old_state);
    return result == 0 && ret->si_code == CLD_TRAPPED;
}

enum pg_stop_result pg_stop_begin(struct pg_stop *stop, pid_t tid, bool (*is_safe)(void *context), void *context)
{
    if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) != 0)
        return errno == ESRCH ? PG_STOP_GONE : PG_STOP_REFUSED;
    siginfo_t info;
    if ((is_safe && !is_safe(context)) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0 || !wait_for_stop(&info))
        return PG_STOP_TRACER_MUST_END;

    int event = info.si_status >> 8, signal = info.si_status & 0xff;
    *stop = (struct pg_stop){info.si_pid, event ? 0 : signal};
    bool job_control = event && signal != SIGTRAP; /* which interrupts calls without us too */
    if (!job_control && !pg_syscall_repair(stop->tid) && stop->tid == tid)
        return PG_STOP_IN_OWN_CODE;
    return pg_stop_end(stop) ? PG_STOP_IN_KERNEL : PG_STOP_TRACER_MUST_END;
}

bool pg_stop_end(const struct pg_stop *stop)
{
    return ptrace(PTRACE_DETACH, stop->tid, NULL, (long)stop->signal) == 0;
}
