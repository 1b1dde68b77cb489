#include "record/signals.h"

#include <errno.h>
#include <unistd.h>

#include "record/procfs.h"

struct pg_error *pg_signals_take(struct pg_signals *signals)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP},
              &signals->inherited.child_action);

    /* Linux queues a blocked signal even if its action is to ignore it. */
    sigset_t taken;
    sigfillset(&taken);
    sigdelset(&taken, SIGCONT);
    sigprocmask(SIG_BLOCK, &taken, &signals->inherited.mask);
    signals->descriptor = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    return signals->descriptor < 0 ? pg_error_system(errno, "create", "a signal descriptor") : NULL;
}

void pg_signals_restore(struct pg_signals *signals)
{
    if (signals->descriptor >= 0) {
        for (struct signalfd_siginfo late; read(signals->descriptor, &late, sizeof late) > 0;)
            continue;
        close(signals->descriptor);
        signals->descriptor = -1;
    }
    sigaction(SIGCHLD, &signals->inherited.child_action, NULL);
    sigprocmask(SIG_SETMASK, &signals->inherited.mask, NULL);
}

static bool is_ignored(int number)
{
    struct sigaction action;
    return number == SIGWINCH || number == SIGURG ||
           (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN);
}

static bool is_descendant(pid_t pid)
{
    PG_AUTO_FREE pg_buffer scratch = {0};
    struct pg_thread_status status = {.parent = pid};
    while (status.parent > 0 && pg_thread_status_read(status.parent, status.parent, &scratch, &status))
        if (status.parent == getpid())
            return true;
    return false;
}

/* The command has already had what the terminal, or it itself, sent to the process group. */
static bool is_meant_for_command(const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    if (info->ssi_code > 0)
        return info->ssi_signo == SIGHUP && getsid(0) == getpid(); /* a hang-up goes only to the session's leader */
    return sender == getpid() ? info->ssi_signo == SIGTERM : !is_descendant(sender);
}

enum pg_signal_response pg_signals_response(const struct signalfd_siginfo *info, bool has_command)
{
    int number = (int)info->ssi_signo;
    if (number == SIGCHLD)
        return PG_SIGNAL_IGNORE;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        return is_ignored(number) ? PG_SIGNAL_IGNORE : PG_SIGNAL_SUSPEND;

    /* A command inherited what we ignore, but may have installed a handler since. */
    if (has_command)
        return is_meant_for_command(info) ? PG_SIGNAL_PASS_ON : PG_SIGNAL_IGNORE;

    /* A shell starts the background jobs of a script with SIGINT ignored, and scripts still send it to end them. */
    return number == SIGINT || !is_ignored(number) ? PG_SIGNAL_END_RECORDING : PG_SIGNAL_IGNORE;
}

static void set_blocked(int number, bool blocked)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigprocmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &one, NULL);
}

void pg_signals_suspend(int number)
{
    raise(number);
    set_blocked(number, false);
    set_blocked(number, true);
}

void pg_signals_allow_mapped_files(void)
{
    set_blocked(SIGBUS, false);
}
