/* A command that the recorder runs. It is forked early and waits before its exec, so that a sampler can attach to it
 * first, and so that nothing runs if the recording turns out to be impossible. */
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

/* The signal state that the recorder was started with. The recorder changes it, but a command must inherit it. */
struct pg_inherited_signals {
    sigset_t mask;
    struct sigaction child_action;
};

/* Zeroed, it stands for no command. */
struct pg_command {
    pid_t pid;
    char *path;       /* of the file that it runs, which may be a script */
    bool is_waiting;  /* it has been forked, but not yet allowed to exec */
    int start_socket; /* while it waits: a byte lets it exec, and it answers with an errno value if that fails */
    bool has_ended;
    int status; /* from waitpid, once it has ended */
};

/* Searches PATH as a shell does, and forks a child that waits. `words` ends in NULL. */
struct pg_error *pg_command_prepare(struct pg_command *command, const char *const *words,
                                    const struct pg_inherited_signals *signals);

/* Lets a waiting command exec, and returns once it has. */
struct pg_error *pg_command_start(struct pg_command *command);

/* A command that is still waiting ends without running anything. One that has started is left alone. */
void pg_command_deinit(struct pg_command *command);
