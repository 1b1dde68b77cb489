#include "os/process_tree.h"

#include <sys/wait.h>

#include "os/cleanup.h"
#include "os/procfs.h"

struct process {
    pid_t pid, parent;
};

typedef PG_VEC(struct process) process_list;

bool pg_pids_contain(const pg_pids *pids, pid_t wanted)
{
    PG_EACH (pid, pids)
        if (*pid == wanted)
            return true;
    return false;
}

static void list_other_processes(process_list *ret)
{
    PG_AUTO_CLOSEDIR DIR *proc = opendir("/proc");
    struct pg_thread_status status;
    for (pid_t pid; (pid = pg_proc_next_id(proc));)
        if (pid != getpid() && pg_thread_status_read(pid, pid, &status))
            pg_vec_push(ret, (struct process){pid, status.parent});
}

void pg_pids_add_descendants(pg_pids *pids)
{
    PG_AUTO_FREE process_list all = {0};
    list_other_processes(&all);
    for (size_t parent = 0; parent < pids->count; parent++)
        PG_EACH (process, &all)
            if (process->parent == pids->items[parent] && !pg_pids_contain(pids, process->pid))
                pg_vec_push(pids, process->pid);
}

void pg_own_children(const pg_pids *excluded, pg_pids *ret)
{
    ret->count = 0;
    siginfo_t unused;
    if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
        return; /* there are none, which is the usual case and saves reading /proc */
    PG_AUTO_FREE process_list all = {0};
    list_other_processes(&all);
    PG_EACH (process, &all)
        if (process->parent == getpid() && !pg_pids_contain(excluded, process->pid) &&
            !pg_process_has_ended(process->pid))
            pg_vec_push(ret, process->pid);
}

bool pg_process_has_ended(pid_t pid)
{
    struct pg_thread_status status;
    return !pg_thread_status_read(pid, pid, &status) || (status.state == 'Z' && status.thread_count <= 1);
}

bool pg_process_is_descendant(pid_t pid)
{
    struct pg_thread_status status = {.parent = pid};
    while (status.parent > 0 && pg_thread_status_read(status.parent, status.parent, &status))
        if (status.parent == getpid())
            return true;
    return false;
}

size_t pg_visit_descendants(pid_t excluded, bool (*visit)(pid_t pid, int argument), int argument)
{
    size_t count = 0;
    PG_AUTO_CLOSEDIR DIR *proc = opendir("/proc");
    for (pid_t pid; (pid = pg_proc_next_id(proc));)
        if (pid != excluded && pg_process_is_descendant(pid) && !pg_process_has_ended(pid))
            count += visit(pid, argument);
    return count;
}
