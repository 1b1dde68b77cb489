/* Blocking signals while a command runs, so that profgen can finish its files or stop the command before it ends. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* The signal state that profgen had before it blocked any. A command inherits this state. */
struct pg_saved_signals {
    sigset_t mask;
    struct sigaction child_action;
};

/* Blocks the signals in the calling thread. It also gives SIGCHLD its default action, because the kernel discards the
 * status of children while SIGCHLD is ignored. */
void pg_signals_block(const sigset_t *signals, struct pg_saved_signals *ret);
void pg_signals_restore(const struct pg_saved_signals *saved);

void pg_signal_set_blocked(int number, bool blocked);

/* Whether the signal's action is SIG_IGN, or is to be ignored by default. */
bool pg_signal_is_ignored(int number);

/* So that a shell sees what it would see without profgen. If the wait status is that of a signal, this ends the process
 * by the same signal. Otherwise it returns the exit status. */
int pg_end_like_command(int status);
