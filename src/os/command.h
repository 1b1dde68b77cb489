/* Starting a program. Its process is forked first and waits before the exec, so that a sampler can attach to it, and so
 * that nothing runs if the recording turns out to be impossible. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"
#include "os/signals.h"
#include "os/supervisor.h"

struct pg_command_options {
    const char *const *argv;        /* ends in NULL */
    const char *const *environment; /* NULL, or NAME=VALUE strings that replace inherited ones, ending in NULL */
    const struct pg_saved_signals *signals;
    bool detached;         /* run in a new session, and read from /dev/null */
    FILE *output, *errors; /* replace standard output and standard error, unless they are NULL */

    /* Unless this is NULL, the forked process becomes the command's supervisor. */
    struct pg_supervision *supervision;
};

/* Zeroed, it stands for no command. */
struct pg_command {
    pid_t pid;
    char *path;       /* of the file that it runs, which may be a script */
    bool is_waiting;  /* it has been forked, but not yet allowed to exec */
    int start_socket; /* while it waits: a message lets it exec, and it answers with an errno value if that fails */

    /* NAME=VALUE strings that each end in a NUL. Until the start, more may be added. They go to the end of the
     * command's environment, even if it has variables of the same names. */
    pg_buffer appended_variables;

    bool has_ended;
    int status; /* from waitpid, once it has ended */
};

static inline bool pg_command_is_running(const struct pg_command *command)
{
    return command->pid && !command->is_waiting && !command->has_ended;
}

/* Searches PATH as execvp does. Returns a path for the caller to free, or NULL. */
char *pg_find_program(const char *name);

/* Searches PATH, and forks a child that waits. Call pg_command_deinit even if this fails. */
struct pg_error *pg_command_prepare(struct pg_command *command, const struct pg_command_options *options);

/* Lets a waiting command exec, and returns once it has. */
struct pg_error *pg_command_start(struct pg_command *command);

/* A command that is still waiting ends without running anything. One that has started is left alone. */
void pg_command_deinit(struct pg_command *command);
