/* The program being recorded: a command that we start, or a process that is already running. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

struct pg_target {
    pid_t pid;
    char *binary;
    bool is_child, ended;
    int status; /* of a child that has ended */
    int gate;   /* a child that is still waiting to exec listens to this socket; else -1 */
};

/* Forks a child that waits. It gets the signal mask and the SIGCHLD action given here. */
struct pg_error *pg_target_prepare(struct pg_target *target, const char *const *command, const sigset_t *mask,
                                   const struct sigaction *child_action);
struct pg_error *pg_target_attach(struct pg_target *target, pid_t pid);

/* Lets a child exec, and waits until it has. */
struct pg_error *pg_target_start(struct pg_target *target);

/* Takes what waitpid said about any process. */
void pg_target_note(struct pg_target *target, pid_t pid, int status);

/* Collects every child that has ended. A thread that is still traced is let go when it stops. */
void pg_target_reap(struct pg_target *target);

bool pg_target_has_ended(struct pg_target *target);

/* A child that was never started ends without running anything. */
void pg_target_deinit(struct pg_target *target);
