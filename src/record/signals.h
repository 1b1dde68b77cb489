/* The recorder's handling of signals. They arrive through a descriptor, so that none can end the recorder while it
 * holds one of the program's threads, or before it has written its file. */
#pragma once

#include <sys/signalfd.h>

#include "record/command.h"

struct pg_signals {
    struct pg_inherited_signals inherited;
    int descriptor; /* delivers struct signalfd_siginfo, and does not block */
};

/* Blocks nearly all signals in the calling thread. Call pg_signals_restore afterwards, also if this fails. */
struct pg_error *pg_signals_take(struct pg_signals *signals);

/* Drops the signals that have not been read, since they asked to end a recording that is over. It may be repeated. */
void pg_signals_restore(struct pg_signals *signals);

enum pg_signal_response {
    PG_SIGNAL_IGNORE,
    PG_SIGNAL_SUSPEND, /* let go of all threads, then call pg_signals_suspend */
    PG_SIGNAL_PASS_ON, /* to the command */
    PG_SIGNAL_END_RECORDING,
};

/* `has_command` says that the recorder stands in for a command that is still running. */
enum pg_signal_response pg_signals_response(const struct signalfd_siginfo *info, bool has_command);

/* Stops this process as the job-control signal `number` does, and returns when it is continued. */
void pg_signals_suspend(int number);

/* Unblocks SIGBUS, which the readers of mapped files need to handle themselves. */
void pg_signals_allow_mapped_files(void);
