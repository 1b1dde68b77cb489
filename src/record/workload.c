#include "record/workload.h"

#include <limits.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/table.h"
#include "os/procfs.h"

enum { DAEMON_LOOKS = 100, MICROSECONDS_BETWEEN_LOOKS = 10000 };

static bool have_all_ended(const pg_pids *pids)
{
    PG_EACH (pid, pids)
        if (!pg_process_has_ended(*pid))
            return false;
    return true;
}

static bool still_exists(struct pg_process process)
{
    struct pg_thread_status status;
    return pg_thread_status_read(process.pid, process.pid, &status) && status.birth == process.birth;
}

bool pg_workload_is_running(const struct pg_workload *workload)
{
    PG_EACH (process, &workload->running)
        if (!pg_process_has_ended(process->pid) && still_exists(*process))
            return true;
    return false;
}

/* NSpid lists the process's ids from the namespace of /proc inwards, so there it has only one. */
struct pg_error *pg_workload_check_proc(void)
{
    PG_AUTO_FREE pg_buffer scratch = {0};
    char target[16] = "";
    bool is_own = readlink("/proc/self", target, sizeof target - 1) > 0 && strtol(target, NULL, 10) == getpid();
    struct pg_str ids = pg_proc_field(getpid(), "NSpid", &scratch);
    if (is_own && !(ids.size && memchr(ids.data, '\t', ids.size)))
        return NULL;
    return pg_error_new(PG_ERROR_SYSTEM, "/proc is missing, or belongs to another pid namespace than profgen's\n"
                                         "mount this namespace's own, as unshare --mount-proc does");
}

struct pg_error *pg_workload_add_process(struct pg_workload *workload, pid_t id)
{
    pid_t pid = (pid_t)pg_proc_number(id, "Tgid");
    if (!pid)
        return pg_error_new(PG_ERROR_SYSTEM, "there is no process %d", id);
    struct pg_thread_status status;
    if (!pg_thread_status_read(pid, pid, &status) || pg_process_has_ended(pid))
        return pg_error_new(PG_ERROR_SYSTEM, "process %d has ended", id);
    if (!pg_pids_contain(&workload->pids, pid)) {
        pg_vec_push(&workload->pids, pid);
        pg_vec_push(&workload->running, (struct pg_process){pid, status.birth});
    }
    return NULL;
}

struct pg_error *pg_workload_add_command(struct pg_workload *workload, const char *const *argv,
                                         const struct pg_saved_signals *signals)
{
    pg_own_children(&(pg_pids){0}, &workload->strangers);
    PG_TRY(pg_command_prepare(&workload->command, &(struct pg_command_options){.argv = argv, .signals = signals}));
    workload->is_command = !workload->pids.count;
    if (workload->is_command) {
        pg_vec_push(&workload->pids, workload->command.pid);
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    }
    return NULL;
}

void pg_workload_select(struct pg_workload *workload, const pg_processes *processes)
{
    if (!workload->listed_threads)
        workload->listed_threads = pg_alloc(1, sizeof *workload->listed_threads);
    workload->is_command = false;
    workload->is_selection = true;
    workload->pids.count = workload->running.count = workload->listed_threads->count = 0;
    pg_vec_append(&workload->running, processes->items, processes->count);
    PG_EACH (process, processes)
        pg_vec_push(&workload->pids, process->pid);
}

/* Linux also shows a child's ptrace stop to this thread. That is for the sampler's thread which asked for it, and
 * soon over, so it only puts off the rest until the next call. */
void pg_workload_reap(struct pg_workload *workload)
{
    for (;;) {
        siginfo_t next = {0};
        int status;
        if (waitid(P_ALL, 0, &next, WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) != 0 || !next.si_pid ||
            next.si_code == CLD_TRAPPED || waitpid(next.si_pid, &status, WNOHANG | __WALL) <= 0)
            return;
        if (next.si_pid == workload->command.pid) {
            workload->command.has_ended = true;
            workload->command.status = status;
        }
    }
}

/* An orphan that forks and ends during the search hides its child from it, but not from a second one. */
static void find_orphans(struct pg_workload *workload)
{
    pg_own_children(&workload->strangers, &workload->orphans);
    if (!workload->orphans.count)
        pg_own_children(&workload->strangers, &workload->orphans);
}

bool pg_workload_has_ended(struct pg_workload *workload)
{
    if (!workload->is_command)
        return workload->command.has_ended || !pg_workload_is_running(workload);
    if (!workload->command.has_ended || !workload->follows_orphans)
        return workload->command.has_ended;
    if (have_all_ended(&workload->orphans))
        find_orphans(workload);
    return !workload->orphans.count;
}

void pg_workload_processes(const struct pg_workload *workload, pg_pids *ret)
{
    if (workload->is_command)
        pg_own_children(&workload->strangers, ret);
    PG_EACH (process, &workload->running)
        if (still_exists(*process))
            pg_vec_push(ret, process->pid);
    if (!workload->is_selection && (!workload->is_command || !workload->command.is_waiting))
        pg_pids_add_descendants(ret);
}

/* A process is checked after its threads are listed, so that the list cannot be that of a later process. */
static void list_selected_threads(const struct pg_workload *workload, pg_u32s *ret)
{
    PG_AUTO_FREE pg_u32s threads = {0};
    PG_EACH (process, &workload->running)
        if (pg_proc_list(process->pid, &threads) && still_exists(*process))
            pg_vec_append(ret, threads.items, threads.count);
}

void pg_workload_threads(const struct pg_workload *workload, pg_u32s *ret)
{
    if (workload->is_selection) {
        list_selected_threads(workload, ret);
        pg_vec_append(workload->listed_threads, ret->items, ret->count);
        return;
    }
    PG_AUTO_FREE pg_pids processes = {0};
    PG_AUTO_FREE pg_u32s threads = {0};
    pg_workload_processes(workload, &processes);
    PG_EACH (pid, &processes)
        if (pg_proc_list(*pid, &threads))
            pg_vec_append(ret, threads.items, threads.count);
}

bool pg_workload_is_intact(const struct pg_workload *workload)
{
    PG_AUTO_FREE pg_u32s threads = {0};
    PG_CLEANUP(pg_table_deinit) struct pg_table own = {0};
    list_selected_threads(workload, &threads);
    PG_EACH (tid, &threads)
        pg_table_put(&own, *tid, 0, 1);
    PG_EACH (tid, workload->listed_threads)
        if (!pg_table_get(&own, *tid, 0) && pg_proc_number((pid_t)*tid, "Tgid"))
            return false;
    return true;
}

/* A daemon forks twice, and the process in the middle ends before it has slept or done any work to speak of. */
static bool have_all_settled(const pg_pids *pids)
{
    struct pg_thread_status status;
    PG_EACH (pid, pids)
        if (!pg_thread_status_read(*pid, *pid, &status) ||
            (status.state != 'S' && status.user_time + status.system_time <= UINT64_C(10) * PG_MILLISECOND))
            return false;
    return true;
}

static void warn_of_daemons(struct pg_workload *workload, pg_warnings *warnings)
{
    find_orphans(workload);
    for (int i = 0; i < DAEMON_LOOKS && !have_all_settled(&workload->orphans); i++) {
        usleep(MICROSECONDS_BETWEEN_LOOKS);
        find_orphans(workload);
    }
    if (!workload->orphans.count)
        return;
    PG_AUTO_FREE pg_buffer ids = {0};
    PG_EACH (pid, &workload->orphans)
        pg_buffer_printf(&ids, "%s%d", ids.count ? "," : "", *pid);
    pg_warn_hinted(warnings, PG_HINT_FOLLOW_DAEMON,
                   "the recording ended with the command, which left %s %.*s running in the background",
                   workload->orphans.count == 1 ? "process" : "processes", PG_STR_ARGS(pg_buffer_str(&ids)));
}

void pg_workload_warn(struct pg_workload *workload, pg_warnings *warnings)
{
    const struct pg_command *command = &workload->command;
    if (workload->is_command && command->has_ended && !workload->follows_orphans)
        warn_of_daemons(workload, warnings);
    if (workload->is_command || command->has_ended || pg_workload_is_running(workload))
        return;
    PG_AUTO_FREE char *what = command->pid ? pg_format("the recorded processes ended before %s did", command->path)
                                           : pg_format("the recording ended because its processes did");
    pg_warn(warnings, "%s\nto follow a service through its restarts, use profgen watch", what);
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
    if (workload->is_command)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    free(workload->pids.items);
    free(workload->running.items);
    if (workload->listed_threads)
        free(workload->listed_threads->items);
    free(workload->listed_threads);
    free(workload->orphans.items);
    free(workload->strangers.items);
}
