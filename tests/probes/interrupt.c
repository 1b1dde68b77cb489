/* Stops a child as the software sampler does, while the child sleeps in one system call after another, and prints what
 * each call returned. The child dies if it makes the call restart_syscall. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "record/software/stop.h"

enum { WAIT_MILLISECONDS = 60, STOP_AFTER_MILLISECONDS = 20 };

static const struct timespec wait_time = {0, WAIT_MILLISECONDS * 1000000L};
static int ready[2];

static void announce(void)
{
    if (write(ready[1], "", 1) != 1)
        _exit(2);
}

static void report(const char *call, long result)
{
    printf("%s: %s\n", call, result >= 0 || errno == EAGAIN || errno == ETIMEDOUT ? "timed out" : strerror(errno));
    fflush(stdout);
}

static void ignore(int signal)
{
    (void)signal;
}

static int sleep_in_calls(void)
{
    struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_restart_syscall, 0, 1),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    int poller = epoll_create1(0), ends[2], word = 0;
    struct epoll_event event;
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules}) ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ||
        setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){0, WAIT_MILLISECONDS * 1000L},
                   sizeof(struct timeval)))
        return 2;
    announce(), report("nanosleep", nanosleep(&wait_time, NULL));
    announce(), report("futex", syscall(SYS_futex, &word, FUTEX_WAIT, 0, &wait_time));
    announce(), report("poll", poll(NULL, 0, WAIT_MILLISECONDS));
    announce(), report("read", read(ends[0], &word, 1));
    announce(), report("epoll_wait", epoll_wait(poller, &event, 1, WAIT_MILLISECONDS));
    signal(SIGTERM, ignore);
    announce(), report("epoll_wait with a handler", epoll_wait(poller, &event, 1, WAIT_MILLISECONDS));
    return 0;
}

int main(void)
{
    pid_t child = pipe(ready) == 0 ? fork() : -1;
    if (child <= 0)
        _exit(child ? 2 : sleep_in_calls());
    close(ready[1]);
    int stops = 0, failures = 0, status;
    for (char byte; read(ready[0], &byte, 1) == 1;) {
        struct pg_stop stop;
        usleep(STOP_AFTER_MILLISECONDS * 1000);
        enum pg_stop_result result = pg_stop_begin(&stop, child, NULL, NULL);
        stops += result == PG_STOP_IN_KERNEL;
        failures += result == PG_STOP_CAUSED_EINTR;
        if (result == PG_STOP_IN_OWN_CODE)
            pg_stop_end(&stop);
    }
    waitpid(child, &status, 0);
    printf("%d calls went on, and %d failed\n", stops, failures);
    return status != 0;
}
