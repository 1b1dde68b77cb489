#include "record/software/stop.h"

#include <errno.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* With the first option, a stop at a system call has a status that is no signal, so none is delivered if profgen is
 * killed. The second makes an exec end in a stop. Without it, a request to stop that comes during an exec can be lost,
 * and the new program would stay traced. */
enum { OPTIONS = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC, AT_SYSTEM_CALL = SIGTRAP | 0x80 };

/* Leaves the status uncollected. If profgen is killed now, a signal that the thread was about to get is then still
 * delivered, and the end of a child of ours is left for the main thread to find. An exec can change the thread's id. */
static bool wait_for_stop(struct pg_stop *ret)
{
    siginfo_t info;
    int old_state, result;
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &old_state);
    do
        result = waitid(P_ALL, 0, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL | __WNOTHREAD);
    while (result != 0 && errno == EINTR);
    pthread_setcancelstate(old_state, &old_state);
    if (result != 0 || info.si_code != CLD_TRAPPED)
        return false;
    int event = info.si_status >> 8, signal = info.si_status & 0xff;
    *ret = (struct pg_stop){.tid = info.si_pid,
                            .signal = event || signal == AT_SYSTEM_CALL ? 0 : signal,
                            .is_job_control = event && signal != SIGTRAP,
                            .is_exec = event == PTRACE_EVENT_EXEC};
    return true;
}

enum pg_stop_result pg_stop_begin(struct pg_stop *stop, pid_t tid, bool (*is_safe)(void *context), void *context)
{
    if (ptrace(PTRACE_SEIZE, tid, NULL, (long)OPTIONS) != 0)
        return errno == ESRCH ? PG_STOP_GONE : PG_STOP_REFUSED;
    if ((is_safe && !is_safe(context)) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0 || !wait_for_stop(stop))
        return PG_STOP_TRACER_MUST_END;

    /* Job control interrupts calls without us too, and an exec is complete. */
    enum pg_syscall_state state =
        stop->is_job_control || stop->is_exec ? PG_THREAD_IN_SYSCALL : pg_syscall_repair(stop, wait_for_stop);
    if (state == PG_THREAD_NOT_STOPPED)
        return PG_STOP_TRACER_MUST_END;
    if (state == PG_THREAD_IN_OWN_CODE && stop->tid == tid)
        return PG_STOP_IN_OWN_CODE;
    if (!pg_stop_end(stop))
        return PG_STOP_TRACER_MUST_END;
    return state == PG_THREAD_GETS_EINTR ? PG_STOP_CAUSED_EINTR : PG_STOP_IN_KERNEL;
}

bool pg_stop_end(const struct pg_stop *stop)
{
    return ptrace(PTRACE_DETACH, stop->tid, NULL, (long)stop->signal) == 0;
}
