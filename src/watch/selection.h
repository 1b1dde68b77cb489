/* Keeps track of which processes are selected, and of the CPU time that they use, by looking at /proc now and then.
 *
 * A process that has one of the names stays selected whatever it executes later, and its children are selected too. A
 * cgroup's processes are selected only while they are in it. Without criteria, the selected processes are those that
 * descend from the calling process.
 *
 * Reading every process at each look would cost too much on a large machine. A look reads the selected processes, the
 * young ones, which are the likeliest to exec or to be moved to a cgroup, and a few of the others in turn. */
#pragma once

#include "record/workload.h"
#include "watch/criteria.h"

struct pg_known_process {
    struct pg_process id;
    pid_t parent;
    uint64_t inode;    /* of its directory in /proc, which changes if the process id is reused */
    uint64_t image;    /* as in pg_thread_status */
    uint64_t cpu_time; /* its own */

    /* The CPU time of the children that it has waited for, and the part of that which is counted already. */
    uint64_t children_time, counted_children_time;

    bool is_selected, is_zombie;
    bool is_covered; /* the latest sampler has attached to it or to an ancestor, or could not attach */
    bool is_refused; /* that sampler was not allowed to attach, so its CPU time does not count */
    bool is_outside; /* of the cgroups */
};

/* Set `criteria` and `strangers`, which are borrowed, and zero the rest. */
struct pg_selection {
    const struct pg_criteria *criteria;
    const pg_pids *strangers; /* children of the calling process that are not selected */

    PG_VEC(struct pg_known_process) known; /* all processes, by id */
    uint64_t looks;
    uint64_t looked_at, covered_at; /* in the unit of a birth */
    pid_t next_in_turn;
    pg_buffer scratch;
};

/* What one look has found. */
struct pg_look {
    uint64_t cpu_time;    /* that the selected processes have used since the previous look */
    size_t running;       /* selected processes */
    pid_t newcomer;       /* a process that was started or has exec'd, and whose parent is not selected; or 0 */
    bool has_uncovered;   /* a selected process is not covered */
    bool has_left_cgroup; /* a covered process has, and so is sampled without being selected */
};

struct pg_look pg_selection_look(struct pg_selection *selection);

/* Fills the empty `ret` with the selected processes, and notes that a sampler covers them. Call pg_selection_attached
 * once the sampler has attached, from when on it covers their new children too. */
void pg_selection_cover(struct pg_selection *selection, pg_processes *ret);
void pg_selection_refuse(struct pg_selection *selection, pid_t pid);
void pg_selection_attached(struct pg_selection *selection);

/* Whether the latest look found the process, and did not select it. */
bool pg_selection_excludes(const struct pg_selection *selection, pid_t pid);

void pg_selection_deinit(struct pg_selection *selection);
