/* What the user selects processes by: the program's name, and the cgroup or systemd unit. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* A cgroup with all those below it. */
struct pg_cgroup {
    char *path; /* as in /proc/PID/cgroup, without a slash at the end */

    /* NULL for every hierarchy, empty for that of cgroup v2, or the mount options of one of v1. */
    char *hierarchy;
};

/* A process must have one of the names, if there are any, and be in one of the cgroups or units, if there are any. A
 * zeroed one has none. */
struct pg_criteria {
    pg_words names; /* borrowed */
    PG_VEC(struct pg_cgroup) cgroups;
    PG_VEC(char *) units; /* each with its suffix */
    uid_t user;           /* the units of this user's own systemd count, beside the system's */
};

/* A name with a slash is the path of a program. */
struct pg_error *pg_criteria_add_name(struct pg_criteria *criteria, const char *name);

/* `path` is a directory of a mounted cgroup file system, or is what /proc/PID/cgroup shows. It need not exist yet.
 * `mounts` is the text of /proc/self/mountinfo. */
struct pg_error *pg_criteria_add_cgroup(struct pg_criteria *criteria, const char *path, struct pg_str mounts);

/* A name without a suffix is that of a service. */
struct pg_error *pg_criteria_add_unit(struct pg_criteria *criteria, const char *name);
void pg_criteria_deinit(struct pg_criteria *criteria);

static inline bool pg_criteria_have_cgroups(const struct pg_criteria *criteria)
{
    return criteria->cgroups.count || criteria->units.count;
}

/* `comm` is the kernel's name of the process. */
bool pg_criteria_match_name(const struct pg_criteria *criteria, pid_t pid, const char *comm);

/* `lines` is the text of /proc/PID/cgroup. */
bool pg_criteria_match_cgroup(const struct pg_criteria *criteria, struct pg_str lines);
