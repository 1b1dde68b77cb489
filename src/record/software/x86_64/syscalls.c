#include "record/software/syscalls.h"

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

/* The kernel's own results for a call that is to be restarted. Only a tracer sees them. */
enum { FIRST_RESTART = 512, RESTART_WITHOUT_HANDLER = 514, RESTART_THROUGH_OTHER_CALL = 516 };

const char pg_stop_effects[] = "leave a large read or write short";

enum pg_syscall_state pg_syscall_repair(struct pg_stop *stop, pg_stop_waiter *wait)
{
    (void)wait;
    pid_t tid = stop->tid;
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) != 0 || (int64_t)registers.orig_rax < 0)
        return PG_THREAD_IN_OWN_CODE;

    /* close has released its descriptor, whatever it returns. */
    uint64_t error = -registers.rax;
    if ((error == EINTR || error == RESTART_THROUGH_OTHER_CALL) && registers.orig_rax != SYS_close) {
        registers.rax = (uint64_t)-RESTART_WITHOUT_HANDLER;
        ptrace(PTRACE_SETREGS, tid, NULL, &registers);
    }
    bool restarts = -registers.rax >= FIRST_RESTART && -registers.rax <= RESTART_THROUGH_OTHER_CALL;
    return restarts ? PG_THREAD_IN_SYSCALL : PG_THREAD_IN_OWN_CODE;
}
