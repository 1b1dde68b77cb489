#include "record/software/timer/family.h"

#include <unistd.h>

/* /proc counts in steps of 10 ms, so a thread gets one step in advance. It cannot save up for long. */
enum { FIRST_CREDIT = 10 * PG_MILLISECOND, MAX_CREDIT = PG_SECOND };

enum { QUIET_SCANS = 16 };

#define UNKNOWN UINT64_MAX

static void destroy_process(struct pg_process *process)
{
    free(process->threads.items);
    free(process);
}

void pg_family_deinit(struct pg_family *family)
{
    PG_EACH (process, &family->processes)
        destroy_process(*process);
    free((void *)family->processes.items);
    free((void *)family->ready.items);
    free(family->seen.items);
    free(family->scratch.items);
}

static struct pg_thread *thread_of(const struct pg_process *process, pid_t tid)
{
    size_t at;
    PG_PARTITION(at, process->threads.count, process->threads.items[at].tid < tid);
    return at < process->threads.count && process->threads.items[at].tid == tid ? &process->threads.items[at] : NULL;
}

struct pg_thread *pg_family_thread(const struct pg_family *family, pid_t tid)
{
    struct pg_thread *thread = NULL;
    for (size_t i = 0; i < family->processes.count && !thread; i++)
        thread = thread_of(family->processes.items[i], tid);
    return thread;
}

static uint64_t advance(uint64_t *time, uint64_t now)
{
    uint64_t gain = now > *time ? now - *time : 0;
    *time = now;
    return gain;
}

bool pg_family_look_at(struct pg_family *family, struct pg_thread *thread)
{
    struct pg_thread_status status;
    if (!pg_thread_status_read(thread->process->pid, thread->tid, &status))
        return false;
    uint64_t user = advance(&thread->user_time, status.user_time);
    uint64_t system = advance(&thread->system_time, status.system_time);
    if (family->scanned) {
        thread->credit = PG_MIN(thread->credit + (int64_t)user, MAX_CREDIT);
        family->cpu_time.user += user;
        family->cpu_time.total += user + system;
    }
    thread->cpu = status.cpu;
    return status.state == 'R';
}

static bool is_member(const struct pg_family *family, pid_t pid)
{
    PG_EACH (process, &family->processes)
        if ((*process)->pid == pid)
            return true;
    return false;
}

static uint64_t birth_of(pid_t pid)
{
    struct pg_thread_status status;
    return pg_thread_status_read(pid, pid, &status) ? status.birth : UNKNOWN;
}

static void add_process(struct pg_family *family, pid_t pid)
{
    struct pg_process *process = pg_alloc(1, sizeof *process);
    process->pid = pid;
    process->birth = birth_of(pid);
    pg_vec_push(&family->processes, process);
}

static bool was_seen(const struct pg_family *family, uint32_t pid)
{
    size_t at;
    PG_PARTITION(at, family->seen.count, family->seen.items[at] < pid);
    return at < family->seen.count && family->seen.items[at] == pid;
}

static void find_processes(struct pg_family *family)
{
    struct newcomer {
        pid_t pid, parent;
    };
    PG_AUTO_FREE PG_VEC(struct newcomer) newcomers = {0};
    pg_u32s all = {0};
    pg_proc_list(0, &all);
    struct pg_thread_status status;
    PG_EACH (pid, &all)
        if (!was_seen(family, *pid) && pg_thread_status_read((pid_t)*pid, (pid_t)*pid, &status))
            pg_vec_push(&newcomers, (struct newcomer){(pid_t)*pid, status.parent});
    free(family->seen.items);
    family->seen = all;

    /* Repeated, since ids wrap around and a child may be listed before its parent. */
    for (size_t before = SIZE_MAX; before != family->processes.count;) {
        before = family->processes.count;
        PG_EACH (new, &newcomers) {
            bool adopted = family->scanned && family->workload->is_command && new->parent == getpid();
            if ((adopted || is_member(family, new->parent)) && !is_member(family, new->pid) && new->pid != getpid())
                add_process(family, new->pid);
        }
    }
}

/* False if the process is gone. */
static bool find_threads(struct pg_family *family, struct pg_process *process)
{
    PG_AUTO_FREE pg_u32s ids = {0};
    uint64_t birth = birth_of(process->pid);
    if (birth == UNKNOWN || !pg_proc_list(process->pid, &ids)) /* also while an exec hands the id to another thread */
        return getpgid(process->pid) >= 0;
    if (birth != process->birth)
        return false;
    __typeof__(process->threads) threads = {0};
    PG_EACH (id, &ids) {
        const struct pg_thread *old = thread_of(process, (pid_t)*id);
        pg_vec_push(&threads, old ? *old : (struct pg_thread){(pid_t)*id, process, .credit = FIRST_CREDIT});
    }
    free(process->threads.items);
    process->threads = threads;
    PG_EACH (thread, &process->threads) {
        uint64_t before = thread->user_time;
        if (pg_family_look_at(family, thread) || thread->user_time != before)
            pg_vec_push(&family->ready, thread);
    }
    return true;
}

/* /proc/loadavg ends in the id that was given out last. Some containers fake it, so it is not believed for long. An
 * id is given out a little before its process appears. */
static bool may_have_newcomers(struct pg_family *family)
{
    pg_proc_read(&family->scratch, "/proc/loadavg");
    struct pg_str text = pg_buffer_str(&family->scratch);
    pg_str_cut(&text, "/");
    pg_str_cut_word(&text);
    pg_str_eat_blanks(&text);
    uint64_t newest = 0;
    pg_str_eat_decimal(&text, &newest);
    if (newest && newest == family->newest_id)
        return ++family->quiet_scans == 1 || family->quiet_scans % QUIET_SCANS == 0;
    family->newest_id = newest;
    family->quiet_scans = 0;
    return true;
}

void pg_family_scan(struct pg_family *family)
{
    PG_AUTO_FREE pg_pids first = {0};
    if (!family->scanned)
        pg_workload_processes(family->workload, &first);
    PG_EACH (pid, &first)
        add_process(family, *pid);
    if (may_have_newcomers(family))
        find_processes(family);
    size_t kept = family->ready.count = 0;
    PG_EACH (process, &family->processes) {
        if (find_threads(family, *process))
            family->processes.items[kept++] = *process;
        else
            destroy_process(*process);
    }
    family->processes.count = kept;
    family->scanned = true;
}
