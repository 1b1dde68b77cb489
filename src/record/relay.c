#include "record/relay.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "os/cleanup.h"

/* Linux queues a blocked signal even if its action is to ignore it. */
struct pg_error *pg_relay_begin(struct pg_relay *relay)
{
    sigset_t taken;
    sigfillset(&taken);
    sigdelset(&taken, SIGCONT);
    pg_signals_block(&taken, &relay->saved);
    relay->fd = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    return relay->fd < 0 ? pg_error_system(errno, "create", "a signal descriptor") : NULL;
}

/* The unread signals asked to end a recording that is over. */
void pg_relay_end(struct pg_relay *relay)
{
    for (struct signalfd_siginfo late; relay->fd >= 0 && read(relay->fd, &late, sizeof late) > 0;)
        continue;
    pg_close(&relay->fd);
    pg_signals_restore(&relay->saved);
}

/* A signal that the terminal or the command sent to the process group has already reached the command. */
static bool is_meant_for_command(const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    if (info->ssi_code > 0)
        return info->ssi_signo == SIGHUP && getsid(0) == getpid(); /* a hang-up goes only to the session's leader */
    return sender == getpid() ? info->ssi_signo == SIGTERM : !pg_process_is_descendant(sender);
}

/* Stops this process as the job-control signal does, and returns when the process is continued. */
static void suspend(struct pg_sampler *sampler, int number)
{
    if (sampler)
        sampler->release(sampler);
    raise(number);
    pg_signal_set_blocked(number, false);
    pg_signal_set_blocked(number, true);
}

static void handle_signal(struct pg_relay *relay, const struct pg_command *command, struct pg_sampler *sampler,
                          const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (number == SIGCHLD)
        return;
    relay->has_sigterm |= number == SIGTERM;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) {
        if (!pg_signal_is_ignored(number))
            suspend(sampler, number);
    } else if (pg_command_is_running(command)) {
        /* Ignored signals are passed on too, since the command may have installed a handler. */
        if (is_meant_for_command(info))
            kill(command->pid, number);
    } else if (number == SIGINT || !pg_signal_is_ignored(number)) {
        /* A shell starts the background jobs of a script with SIGINT ignored, and scripts still send it to end them. */
        relay->is_interrupted = true;
    }
}

void pg_relay_sleep(struct pg_relay *relay, const struct pg_command *command, struct pg_sampler *sampler, uint64_t time)
{
    uint64_t now = pg_now(), left = time > now ? time - now : 0;
    struct timespec timeout = {(time_t)(left / PG_SECOND), (long)(left % PG_SECOND)};
    struct pollfd sources[] = {{relay->fd, POLLIN, 0}, {sampler ? sampler->descriptor : -1, POLLIN, 0}};
    ppoll(sources, PG_LENGTH(sources), &timeout, NULL);
    for (struct signalfd_siginfo info; sources[0].revents && read(sources[0].fd, &info, sizeof info) > 0;)
        handle_signal(relay, command, sampler, &info);
}
