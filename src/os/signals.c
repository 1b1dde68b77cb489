#include "os/signals.h"

#include <stddef.h>
#include <sys/prctl.h>
#include <sys/wait.h>

void pg_signals_block(const sigset_t *signals, struct pg_saved_signals *ret)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP}, &ret->child_action);
    sigprocmask(SIG_BLOCK, signals, &ret->mask);
}

void pg_signals_restore(const struct pg_saved_signals *saved)
{
    sigaction(SIGCHLD, &saved->child_action, NULL);
    sigprocmask(SIG_SETMASK, &saved->mask, NULL);
}

void pg_signal_set_blocked(int number, bool blocked)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigprocmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &one, NULL);
}

bool pg_signal_is_ignored(int number)
{
    struct sigaction action;
    return number == SIGWINCH || number == SIGURG ||
           (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN);
}

/* A core of this process would only replace the program's. */
int pg_end_like_command(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    prctl(PR_SET_DUMPABLE, 0);
    signal(WTERMSIG(status), SIG_DFL);
    pg_signal_set_blocked(WTERMSIG(status), false);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status);
}
