/* A server that runs while a load is applied to it. One runs at a time, and no other job but the load. */
#pragma once

#include "os/job.h"

/* Set job.argv and the first two members, and leave the rest zero. */
struct pg_server {
    bool is_recorded; /* the job is a recorder that runs the server, and ends by itself when the server has ended */
    double wait_seconds;

    struct pg_job job;
    bool is_running;
};

/* Starts the server, and waits until one of its processes listens on a socket, for at most `wait_seconds`. It may put
 * itself in the background. It is an error if all its processes end. */
struct pg_error *pg_server_start(const struct pg_jobs *jobs, struct pg_server *server);

/* Ends all of the server's processes, with SIGTERM and after a while with SIGKILL. Pass the error of the load, or
 * NULL. That is returned, unless the server had already ended with a failure, which is then the likelier cause. It is
 * an error if a process cannot be killed. The server's output stays readable. */
struct pg_error *pg_server_stop(struct pg_server *server, struct pg_error *error);

/* Stops the server too. */
void pg_server_deinit(struct pg_server *server);
