/* Which processes descend from which. Each answer comes from /proc, and may be out of date when it is returned. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/vec.h"

typedef PG_VEC(pid_t) pg_pids;

bool pg_pids_contain(const pg_pids *pids, pid_t wanted);

/* Appends all descendants of the listed processes, except for the calling process and its own descendants. */
void pg_pids_add_descendants(pg_pids *pids);

/* Replaces the contents of `ret` with the running children of the calling process that are not in `excluded`. */
void pg_own_children(const pg_pids *excluded, pg_pids *ret);

/* The functions below do not allocate, so a cleanup may call them. */

/* Whether the process is gone, or is a zombie with no running thread. */
bool pg_process_has_ended(pid_t pid);

/* Whether the process descends from the calling process. */
bool pg_process_is_descendant(pid_t pid);

/* The running processes that descend from `root` or are in its session, except for `root` itself and `excluded`. The
 * root is the calling process or a child that has not been waited for, so that no other process can have its id. A root
 * of 0 has no members. */
struct pg_subtree {
    pid_t root, excluded;
};

/* Calls `visit` for each member. Returns how often it gave true. */
size_t pg_subtree_visit(struct pg_subtree subtree, bool (*visit)(pid_t pid, void *context), void *context);

/* Sends a signal, which may be 0, to each member, and never to a process that has taken over a member's id. Returns the
 * number of members, including those that refused the signal. */
size_t pg_subtree_signal(struct pg_subtree subtree, int number);
