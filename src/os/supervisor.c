#include "os/supervisor.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/phases.h"
#include "os/process_tree.h"

enum { KILL_ROUNDS = 500, POLL_MICROSECONDS = 10000 };

struct pg_supervision *pg_supervision_create(void)
{
    struct pg_supervision *supervision =
        mmap(NULL, sizeof *supervision, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (supervision == MAP_FAILED)
        return NULL;
    supervision->profgen = getpid();
    return supervision;
}

void pg_supervision_destroy(struct pg_supervision *supervision)
{
    if (supervision)
        munmap(supervision, sizeof *supervision);
}

/* Returns whether any child is left. */
static bool reap_children(struct pg_supervision *supervision)
{
    pid_t pid;
    for (int status; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        supervision->last_status = status;
        supervision->ended = pg_seconds_now();
        if (pid == supervision->command && !supervision->command_has_ended) {
            supervision->command_status = status;
            supervision->command_ended = supervision->ended;
            supervision->command_has_ended = true;
        }
    }
    return pid == 0;
}

static _Noreturn void supervise(struct pg_supervision *supervision)
{
    sigset_t all;
    sigfillset(&all);
    setsid();
    closefrom(0);
    prctl(PR_SET_PDEATHSIG, SIGCHLD);
    while (reap_children(supervision) && getppid() == supervision->profgen) {
        int number = sigwaitinfo(&all, NULL);
        if (number > 0 && number != SIGCHLD && getppid() == supervision->profgen)
            kill(supervision->profgen, number);
    }
    for (int round = 0; round < KILL_ROUNDS && reap_children(supervision); round++) {
        pg_subtree_signal((struct pg_subtree){.root = getpid()}, SIGKILL);
        usleep(POLL_MICROSECONDS);
    }
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    supervision->cpu_seconds = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                               (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    _exit(0);
}

bool pg_supervise(struct pg_supervision *supervision)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    pid_t pid = prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 ? fork() : -1;
    if (pid > 0) {
        supervision->command = pid;
        supervise(supervision);
    }
    supervision->started = pg_seconds_now();
    return pid == 0;
}
