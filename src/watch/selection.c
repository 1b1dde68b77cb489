#include "watch/selection.h"

#include "os/cleanup.h"
#include "os/procfs.h"

enum { LEAST_OTHERS = 6, LOOKS_PER_TURN = 32, YOUNG_SECONDS = 2 };

typedef __typeof__((struct pg_selection){0}.known) known_list;

/* The kernel counts a birth in clock ticks since the boot. */
static uint64_t birth_now(void)
{
    return pg_clock_read(CLOCK_BOOTTIME) / (PG_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

static struct pg_known_process *find(const known_list *known, pid_t pid)
{
    size_t at;
    PG_PARTITION(at, known->count, known->items[at].id.pid < pid);
    return at < known->count && known->items[at].id.pid == pid ? &known->items[at] : NULL;
}

/* A parent that is younger than its child is another process, which has taken over the id. */
static struct pg_known_process *selected_parent(const known_list *known, const struct pg_known_process *child)
{
    struct pg_known_process *parent = find(known, child->parent);
    return parent && parent->is_selected && parent->id.birth <= child->id.birth ? parent : NULL;
}

/* Unlike /proc, the clock is exact. It is 0 if the process has ended. */
static uint64_t read_cpu_clock(pid_t pid)
{
    clockid_t clock;
    struct timespec time;
    return clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &time) == 0 ? pg_nanoseconds(time) : 0;
}

static bool meets_criteria(const struct pg_selection *selection, pid_t pid, const struct pg_thread_status *status)
{
    const struct pg_criteria *criteria = selection->criteria;
    if (criteria->names.count)
        return pg_criteria_match_name(criteria, pid, status->name);
    return pg_criteria_have_cgroups(criteria) ||
           (status->parent == getpid() && !pg_pids_contain(selection->strangers, pid));
}

/* Brings the process up to date, and returns false if it is gone. The status is read again at the end, so that all
 * that was read in between is of the process with that birth. */
static bool read_process(struct pg_selection *selection, struct pg_known_process *process, bool is_child)
{
    pid_t pid = process->id.pid;
    struct pg_thread_status status, again;
    uint64_t cpu_time = process->is_selected ? read_cpu_clock(pid) : 0;
    if (!pg_thread_status_read(pid, pid, &status))
        return false;
    if (status.birth != process->id.birth) {
        *process = (struct pg_known_process){{pid, status.birth}, .inode = process->inode};
        is_child = false;
    }
    bool was_selected = process->is_selected;
    process->parent = status.parent;
    process->image = status.image;
    process->is_zombie = status.state == 'Z' && status.thread_count <= 1;
    if (pg_criteria_have_cgroups(selection->criteria) && !(was_selected && process->is_zombie))
        process->is_outside = pg_proc_read(&selection->scratch, "/proc/%d/cgroup", pid)
                                  ? !pg_criteria_match_cgroup(selection->criteria, pg_buffer_str(&selection->scratch))
                                  : !was_selected;
    process->is_selected =
        !process->is_outside && (was_selected || (!status.is_kernel_thread && pid != getpid() &&
                                                  (is_child || meets_criteria(selection, pid, &status))));
    if (process->is_selected && !was_selected) {
        cpu_time = read_cpu_clock(pid);
        if (!pg_thread_status_read(pid, pid, &again) || again.birth != status.birth)
            return process->is_selected = false;
    }
    process->cpu_time = PG_MAX(process->cpu_time, cpu_time);
    process->children_time = status.children_user_time + status.children_system_time;
    return true;
}

/* /proc lists the processes by rising id. */
static void list_processes(struct pg_selection *selection, known_list *ret)
{
    PG_AUTO_CLOSEDIR DIR *proc = opendir("/proc");
    uint64_t now = birth_now(), id;
    uint64_t young_birth = now - PG_MIN(now, (uint64_t)(YOUNG_SECONDS * sysconf(_SC_CLK_TCK)));
    size_t others = 0, most_others = selection->known.count / LOOKS_PER_TURN + LEAST_OTHERS;
    for (const struct dirent *entry; proc && (entry = readdir(proc));) {
        if (!pg_str_to_decimal(pg_str_of(entry->d_name), &id))
            continue;
        const struct pg_known_process *old = find(&selection->known, (pid_t)id);
        struct pg_known_process process = old ? *old : (struct pg_known_process){.id.pid = (pid_t)id};
        bool is_due = !old || old->is_selected || old->inode != entry->d_ino || old->id.birth >= young_birth;
        if (!is_due && others < most_others && process.id.pid >= selection->next_in_turn) {
            is_due = true;
            others++;
            selection->next_in_turn = process.id.pid + 1;
        }
        process.inode = entry->d_ino;
        if (!is_due || read_process(selection, &process, false))
            pg_vec_push(ret, process);
    }
    if (others < most_others)
        selection->next_in_turn = 0;
}

/* A child may have a lower id than its parent, so one pass is not enough. */
static void select_descendants(struct pg_selection *selection, known_list *known)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        PG_EACH (process, known)
            if (!process->is_selected && !process->is_outside && selected_parent(known, process)) {
                read_process(selection, process, true);
                has_changed |= process->is_selected;
            }
    }
}

static const struct pg_known_process *as_it_was(const known_list *known, const struct pg_known_process *process)
{
    const struct pg_known_process *old = find(known, process->id.pid);
    return old && old->id.birth == process->id.birth ? old : NULL;
}

/* When a parent waits for a child, it is credited with all of the child's time, of which most is counted already. */
static void note_ended_children(const known_list *before, const known_list *now)
{
    PG_EACH (old, before) {
        if (!old->is_selected || as_it_was(now, old))
            continue;
        const struct pg_known_process *ancestor = selected_parent(before, old);
        for (size_t steps = 0; ancestor && !as_it_was(now, ancestor) && steps < before->count; steps++)
            ancestor = selected_parent(before, ancestor);
        struct pg_known_process *heir = ancestor ? find(now, ancestor->id.pid) : NULL;
        if (heir)
            heir->counted_children_time += old->cpu_time + old->children_time;
    }
}

static uint64_t count_cpu_time(const struct pg_selection *selection, struct pg_known_process *process,
                               const struct pg_known_process *old)
{
    uint64_t children = process->children_time - PG_MIN(process->counted_children_time, process->children_time);
    process->counted_children_time = process->children_time;
    if (old && old->is_selected)
        return process->cpu_time - old->cpu_time + children;
    return selection->looks && process->id.birth >= selection->looked_at ? process->cpu_time + children : 0;
}

static bool inherits_cover(const struct pg_selection *selection, const known_list *known,
                           const struct pg_known_process *process)
{
    for (size_t steps = 0; process && !process->is_covered && steps < known->count; steps++)
        process = process->id.birth > selection->covered_at ? selected_parent(known, process) : NULL;
    return process;
}

struct pg_look pg_selection_look(struct pg_selection *selection)
{
    struct pg_look look = {0};
    uint64_t started = birth_now();
    PG_AUTO_FREE known_list now = {0};
    list_processes(selection, &now);
    select_descendants(selection, &now);
    note_ended_children(&selection->known, &now);
    PG_EACH (process, &now) {
        const struct pg_known_process *old = as_it_was(&selection->known, process);
        if (!process->is_selected) {
            look.has_left_cgroup |= old ? process->is_covered : inherits_cover(selection, &now, process);
            process->is_covered = false;
            continue;
        }
        uint64_t cpu_time = count_cpu_time(selection, process, old);
        look.cpu_time += process->is_refused ? 0 : cpu_time;
        if (process->is_zombie)
            continue;
        look.running++;
        process->is_covered = inherits_cover(selection, &now, process);
        look.has_uncovered |= !process->is_covered;
        if ((!old || !old->is_selected || old->image != process->image) && !selected_parent(&now, process))
            look.newcomer = process->id.pid;
    }
    known_list before = selection->known;
    selection->known = now;
    now = before;
    selection->looked_at = started;
    selection->looks++;
    return look;
}

void pg_selection_cover(struct pg_selection *selection, pg_processes *ret)
{
    PG_EACH (process, &selection->known) {
        process->is_covered = process->is_selected;
        process->is_refused = false;
        if (process->is_selected && !process->is_zombie)
            pg_vec_push(ret, process->id);
    }
}

void pg_selection_refuse(struct pg_selection *selection, pid_t pid)
{
    find(&selection->known, pid)->is_refused = true;
}

void pg_selection_attached(struct pg_selection *selection)
{
    selection->covered_at = birth_now();
}

bool pg_selection_excludes(const struct pg_selection *selection, pid_t pid)
{
    const struct pg_known_process *process = find(&selection->known, pid);
    return process && !process->is_selected;
}

void pg_selection_deinit(struct pg_selection *selection)
{
    free(selection->known.items);
    free(selection->scratch.items);
}
