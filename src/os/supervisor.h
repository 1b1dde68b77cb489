/* A process that stands between profgen and a command, and adopts the command's orphans. Its descendants are thus
 * exactly the processes that the command started, even those that put themselves in the background, and it ends when
 * the last of them has ended. It passes the signals that it gets on to profgen. If profgen dies, it kills them all. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

/* Lies in memory that profgen shares with the supervisor. Times are from pg_seconds_now. */
struct pg_supervision {
    pid_t profgen;

    /* Valid once the command has started. */
    pid_t command;
    double started;

    /* Valid once `command_has_ended` is set. */
    atomic_bool command_has_ended;
    int command_status;
    double command_ended;

    /* Valid once the supervisor has ended with status 0. */
    int last_status; /* of the process that ended last */
    double ended, cpu_seconds;
};

/* Returns NULL with errno set if it fails. */
struct pg_supervision *pg_supervision_create(void);
void pg_supervision_destroy(struct pg_supervision *supervision);

/* Turns the calling child of profgen into the supervisor. The call returns only in a new child, which is to exec the
 * command, or with false and errno set if that child cannot be made. */
bool pg_supervise(struct pg_supervision *supervision);
