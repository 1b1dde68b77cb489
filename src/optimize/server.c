#include "optimize/server.h"

#include <errno.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/phases.h"
#include "os/cleanup.h"
#include "os/process_tree.h"

enum { POLL_MICROSECONDS = 10000, PATIENCE_SECONDS = 10 };

/* While a server runs, profgen adopts orphans. So a server that has put itself in the background is still among
 * profgen's descendants. */
static size_t count_processes(const struct pg_server *server, bool (*visit)(pid_t pid, int argument), int argument)
{
    return pg_visit_descendants(server->is_recorded ? server->job.pid : 0, visit, argument);
}

static bool exists(pid_t pid, int unused)
{
    (void)unused;
    return kill(pid, 0) == 0 || errno == EPERM;
}

static bool refuses_signal(pid_t pid, int number)
{
    return kill(pid, number) != 0 && errno == EPERM;
}

/* The tables of /proc/PID/net, with the columns that tell whether a socket takes requests, and which one it is. */
static const struct socket_table {
    const char *name;
    int state_column;
    const char *open_state;
    int inode_column;
} socket_tables[] = {
    {"tcp", 3, "0A", 9}, {"tcp6", 3, "0A", 9}, {"udp", 3, "07", 9}, {"udp6", 3, "07", 9}, {"unix", 3, "00010000", 6},
};

static struct pg_str column_of(const char *line, int column)
{
    struct pg_str rest = pg_str_of(line), word = {0};
    rest = pg_str_cut_line(&rest);
    for (int i = 0; i <= column; i++)
        word = pg_str_cut_word(&rest);
    return word;
}

static bool is_listed_as_open(pid_t pid, const struct socket_table *table, struct pg_str inode)
{
    char line[512];
    snprintf(line, sizeof line, "/proc/%d/net/%s", (int)pid, table->name);
    PG_AUTO_FCLOSE FILE *file = fopen(line, "re");
    bool found = false;
    while (file && !found && fgets(line, sizeof line, file))
        found = pg_str_equal(column_of(line, table->inode_column), inode) &&
                pg_str_is(column_of(line, table->state_column), table->open_state);
    return found; /* NOLINT(clang-analyzer-unix.Stream): the analyzer does not see cleanups */
}

static bool listens(pid_t pid, int unused)
{
    (void)unused;
    char text[64];
    snprintf(text, sizeof text, "/proc/%d/fd", (int)pid);
    PG_AUTO_CLOSEDIR DIR *descriptors = opendir(text);
    int directory = descriptors ? dirfd(descriptors) : -1;
    bool found = false;
    for (struct dirent *entry; directory >= 0 && !found && (entry = readdir(descriptors));) {
        ssize_t size = readlinkat(directory, entry->d_name, text, sizeof text);
        struct pg_str inode = {text, size > 0 ? (size_t)size : 0};
        if (pg_str_eat(&inode, "socket:[") && pg_str_eat_suffix(&inode, "]"))
            for (size_t i = 0; !found && i < PG_LENGTH(socket_tables); i++)
                found = is_listed_as_open(pid, &socket_tables[i], inode);
    }
    return found;
}

static bool is_gone(struct pg_server *server)
{
    return pg_job_has_ended(&server->job) && !count_processes(server, exists, 0);
}

struct pg_error *pg_server_start(const struct pg_jobs *jobs, struct pg_server *server)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    PG_TRY(pg_job_start(jobs, &server->job));
    server->is_running = true;
    while (!count_processes(server, listens, 0) && pg_seconds_now() - server->job.started < server->wait_seconds) {
        PG_TRY(pg_jobs_check_interrupt(jobs));
        if (is_gone(server))
            return pg_job_failure(&server->job, "the server, before it listened,");
        usleep(POLL_MICROSECONDS);
    }
    return NULL;
}

/* Returns false if some process is left, because it runs as another user. */
static bool end_processes(struct pg_server *server)
{
    count_processes(server, refuses_signal, SIGTERM);
    size_t refusals = 0;
    for (double end = pg_seconds_now() + (double)PATIENCE_SECONDS; !refusals && !is_gone(server);
         usleep(POLL_MICROSECONDS))
        if (pg_seconds_now() > end)
            refusals = count_processes(server, refuses_signal, SIGKILL);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    server->is_running = false;
    return !refusals;
}

struct pg_error *pg_server_stop(struct pg_server *server, struct pg_error *error)
{
    bool ended_by_itself = !count_processes(server, exists, 0);
    if (!end_processes(server))
        return pg_error_first(
            error,
            pg_error_new(
                PG_ERROR_SYSTEM,
                "cannot stop the server, which runs as another user\nstop it yourself, and run profgen as that user"));
    if (!ended_by_itself || !server->job.status)
        return error;
    pg_error_destroy(error);
    return pg_job_failure(&server->job, "the server");
}

void pg_server_deinit(struct pg_server *server)
{
    if (server->is_running)
        end_processes(server);
    pg_job_deinit(&server->job);
}
