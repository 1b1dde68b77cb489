#include "os/process_tree.h"

#include <fcntl.h>
#include <sys/syscall.h>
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

/* A parent that is younger than its child is another process, which took over the id during the walk. */
static bool descends_from(pid_t pid, pid_t ancestor)
{
    struct pg_thread_status status = {.parent = pid};
    for (uint64_t child_birth = UINT64_MAX; status.parent > 0; child_birth = status.birth) {
        if (!pg_thread_status_read(status.parent, status.parent, &status) || status.birth > child_birth)
            return false;
        if (status.parent == ancestor)
            return true;
    }
    return false;
}

bool pg_process_is_descendant(pid_t pid)
{
    return descends_from(pid, getpid());
}

static bool is_member(struct pg_subtree subtree, pid_t pid)
{
    struct pg_thread_status status;
    return pid != subtree.root && pid != subtree.excluded && pg_thread_status_read(pid, pid, &status) &&
           (status.session == subtree.root || descends_from(pid, subtree.root)) && !pg_process_has_ended(pid);
}

size_t pg_subtree_visit(struct pg_subtree subtree, bool (*visit)(pid_t pid, void *context), void *context)
{
    size_t count = 0;
    PG_AUTO_CLOSEDIR DIR *proc = subtree.root ? opendir("/proc") : NULL;
    for (pid_t pid; (pid = pg_proc_next_id(proc));)
        if (is_member(subtree, pid))
            count += visit(pid, context);
    return count;
}

struct delivery {
    struct pg_subtree subtree;
    int number;
};

/* The descriptor stays with one process. If that has ended and its id is reused, the signal reaches nobody. */
static bool deliver(pid_t pid, void *context)
{
    const struct delivery *delivery = context;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", (int)pid);
    PG_AUTO_CLOSE int process = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (delivery->number && is_member(delivery->subtree, pid))
        syscall(SYS_pidfd_send_signal, process, delivery->number, NULL, 0);
    return true;
}

size_t pg_subtree_signal(struct pg_subtree subtree, int number)
{
    return pg_subtree_visit(subtree, deliver, &(struct delivery){subtree, number});
}
