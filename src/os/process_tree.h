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

/* Calls `visit` for each running descendant of the calling process but `excluded`. Returns how often it gave true. */
size_t pg_visit_descendants(pid_t excluded, bool (*visit)(pid_t pid, int argument), int argument);
