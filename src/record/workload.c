#include "record/workload.h"

#include <limits.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/procfs.h"

/* A main thread that has ended is a zombie while the other threads of its process run on. */
static bool process_has_ended(pid_t pid)
{
    PG_AUTO_FREE pg_buffer scratch = {0};
    struct pg_thread_status status;
    return !pg_thread_status_read(pid, pid, &scratch, &status) ||
           (status.state == 'Z' && pg_proc_number(pid, "Threads") <= 1);
}

struct pg_error *pg_workload_add_process(struct pg_workload *workload, pid_t id)
{
    pid_t pid = (pid_t)pg_proc_number(id, "Tgid");
    if (!pid)
        return pg_error_new(PG_ERROR_SYSTEM, "there is no process %d", id);
    if (process_has_ended(pid))
        return pg_error_new(PG_ERROR_SYSTEM, "process %d has ended", id);
    PG_EACH (other, &workload->pids)
        if (*other == pid)
            return NULL;
    pg_vec_push(&workload->pids, pid);
    return NULL;
}

struct pg_error *pg_workload_add_command(struct pg_workload *workload, const char *const *words,
                                         const struct pg_inherited_signals *signals)
{
    PG_TRY(pg_command_prepare(&workload->command, words, signals));
    workload->is_command = !workload->pids.count;
    if (workload->is_command)
        pg_vec_push(&workload->pids, workload->command.pid);
    return NULL;
}

void pg_workload_note(struct pg_workload *workload, pid_t pid, int status)
{
    if (pid == workload->command.pid && !WIFSTOPPED(status)) {
        workload->command.has_ended = true;
        workload->command.status = status;
    }
}

void pg_workload_reap(struct pg_workload *workload)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        pg_workload_note(workload, pid, status);
        if (WIFSTOPPED(status))
            ptrace(PTRACE_DETACH, pid, NULL, (long)(status >> 16 ? 0 : WSTOPSIG(status)));
    }
}

bool pg_workload_has_ended(const struct pg_workload *workload)
{
    if (workload->is_command || workload->command.has_ended)
        return workload->command.has_ended;
    PG_EACH (pid, &workload->pids)
        if (!process_has_ended(*pid))
            return false;
    return true;
}

char *pg_workload_executable(const struct pg_workload *workload, pid_t pid)
{
    if (workload->is_command)
        return pg_format("%s", workload->command.path);
    char path[PATH_MAX] = {0};
    struct stat running, named;
    PG_AUTO_FREE char *link = pg_format("/proc/%d/exe", pid);
    bool same = readlink(link, path, sizeof path - 1) > 0 && stat(link, &running) == 0 && stat(path, &named) == 0 &&
                running.st_dev == named.st_dev && running.st_ino == named.st_ino;
    return pg_format("%s", same ? path : link);
}

void pg_workload_deinit(struct pg_workload *workload)
{
    pg_command_deinit(&workload->command);
    free(workload->pids.items);
}
