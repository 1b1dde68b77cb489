#include "optimize/server.h"

#include "base/phases.h"
#include "os/sockets.h"

enum { POLL_MICROSECONDS = 10000, TERM_SECONDS = 10, KILL_SECONDS = 5, RECORDER_SECONDS = 300 };

static struct pg_subtree processes_of(const struct pg_server *server)
{
    return (struct pg_subtree){server->job.pid, server->is_recorded ? server->job.supervision->command : 0};
}

/* A client that sends datagrams, such as a resolver or a logger, has an unconnected UDP socket too. The kernel chooses
 * that socket's port from the ephemeral range, so a port in that range counts only if the server's command names it. */
static bool takes_requests(const struct pg_open_socket *socket, void *context)
{
    const struct pg_server *server = context;
    if (!socket->udp_port || !pg_port_is_ephemeral(socket->udp_port))
        return true;
    char port[16];
    snprintf(port, sizeof port, "%u", socket->udp_port);
    const char *const *word = server->job.argv;
    while (word[1])
        word++;
    return strstr(*word, port);
}

static bool listens(pid_t pid, void *server)
{
    return pg_has_open_socket(pid, takes_requests, server);
}

static void warn_of_no_socket(const struct pg_server *server)
{
    PG_AUTO_FREE char *message =
        pg_format("the server was not seen to listen within %g s, so the load starts without knowing that it is ready\n"
                  "raise --serve-wait if it starts slowly; lower it if the server has no socket, or runs in a "
                  "container or as another user",
                  server->wait_seconds);
    PG_EACH (warning, server->warnings)
        if (strcmp(pg_error_message(*warning), message) == 0)
            return;
    pg_warn(server->warnings, "%s", message);
}

static struct pg_error *wait_until_listening(const struct pg_jobs *jobs, struct pg_server *server)
{
    for (; !pg_job_has_ended(&server->job); usleep(POLL_MICROSECONDS)) {
        PG_TRY(pg_jobs_check_interrupt(jobs));
        if (pg_subtree_visit(processes_of(server), listens, server))
            return NULL;
        if (pg_seconds_now() - server->job.started >= server->wait_seconds) {
            if (server->wait_seconds > 0)
                warn_of_no_socket(server);
            return NULL;
        }
    }
    server->job.status = pg_job_last_failure(&server->job);
    return pg_job_failure(&server->job, "the server, before it listened,");
}

/* Sends the signal, which may be 0, until the server's processes are gone. Returns false if the time runs out. */
static bool signal_until_gone(struct pg_server *server, int number, int seconds)
{
    for (double end = pg_seconds_now() + seconds; pg_seconds_now() < end; usleep(POLL_MICROSECONDS))
        if (pg_job_has_ended(&server->job) || !pg_subtree_signal(processes_of(server), number))
            return true;
    return false;
}

static struct pg_error *stop(const struct pg_jobs *jobs, struct pg_server *server)
{
    pg_subtree_signal(processes_of(server), SIGTERM);
    if (!signal_until_gone(server, 0, TERM_SECONDS) && !signal_until_gone(server, SIGKILL, KILL_SECONDS))
        return pg_error_new(PG_ERROR_SYSTEM, "cannot stop the server, which may run as another user\n"
                                             "stop it yourself, and run profgen as that user");

    /* A recorder now finishes its file. Any other process was forked while its parent was being stopped. */
    for (double end = pg_seconds_now() + (double)RECORDER_SECONDS; !pg_job_has_ended(&server->job);
         usleep(POLL_MICROSECONDS)) {
        PG_TRY(pg_jobs_check_interrupt(jobs));
        if (!server->is_recorded)
            pg_subtree_signal(processes_of(server), SIGKILL);
        if (pg_seconds_now() > end)
            return pg_error_new(PG_ERROR_SYSTEM, "the %s did not end within %d s after the server was stopped",
                                server->is_recorded ? "recorder" : "server's last process", RECORDER_SECONDS);
    }
    return NULL;
}

struct pg_error *pg_server_run_load(const struct pg_jobs *jobs, struct pg_server *server, struct pg_job *load,
                                    const char *what)
{
    server->job.is_supervised = true;
    PG_TRY(pg_job_start(jobs, &server->job));
    struct pg_error *error = wait_until_listening(jobs, server);
    if (error && !server->job.pid)
        return error;
    load->server = &server->job;
    error = error ? error : pg_job_run(jobs, load, what);
    bool ended_by_itself = pg_job_has_ended(&server->job) || !pg_subtree_signal(processes_of(server), 0);
    error = pg_error_first(error, stop(jobs, server));
    if (!ended_by_itself || server->job.pid || !pg_job_last_failure(&server->job))
        return error;
    pg_error_destroy(error);
    server->job.status = pg_job_last_failure(&server->job);
    return pg_job_failure(&server->job, "the server");
}

void pg_server_deinit(struct pg_server *server)
{
    pg_job_deinit(&server->job);
}
