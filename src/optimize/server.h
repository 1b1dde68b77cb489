/* A server that runs while a load is applied to it. */
#pragma once

#include "base/warnings.h"
#include "os/job.h"

/* Set job.argv and the members before `job`, and leave the rest zero. */
struct pg_server {
    bool is_recorded; /* the job is a recorder that runs the server, and ends by itself when the server has ended */
    double wait_seconds;
    pg_warnings *warnings;

    struct pg_job job;
};

/* Starts the server, which may put itself in the background, and waits until one of its processes listens on a socket.
 * If none does within `wait_seconds`, that is a warning. Then runs the load as pg_job_run does, and ends the server's
 * processes with SIGTERM and after a while with SIGKILL.
 *
 * If the server had already failed, that is the error, since it is the likely cause of any failure of the load. It is
 * also an error if a process cannot be ended. The output of both jobs stays readable. */
struct pg_error *pg_server_run_load(const struct pg_jobs *jobs, struct pg_server *server, struct pg_job *load,
                                    const char *what);

/* Kills what is left of the server. */
void pg_server_deinit(struct pg_server *server);
