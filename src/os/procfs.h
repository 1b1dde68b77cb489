/* Reading /proc and /sys. A process can end at any time, so a failure is only "false". Times are in nanoseconds. */
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "os/clock.h"

struct pg_cpu_time {
    uint64_t user, total;
};

static inline struct pg_cpu_time pg_cpu_time_max(struct pg_cpu_time a, struct pg_cpu_time b)
{
    return (struct pg_cpu_time){PG_MAX(a.user, b.user), PG_MAX(a.total, b.total)};
}

/* Replaces the contents of `ret` with the file at the formatted path. */
__attribute__((format(printf, 2, 3))) bool pg_proc_read(pg_buffer *ret, const char *format, ...);

/* The next process or thread id in a directory of /proc, or 0 at the end. `directory` may be NULL. */
pid_t pg_proc_next_id(DIR *directory);

/* Replaces the contents of `ret` with the ids of a process's threads, or with 0 of all processes, ascending. */
bool pg_proc_list(pid_t pid, pg_u32s *ret);

struct pg_thread_status {
    char name[16], state;
    pid_t parent, session;
    uint64_t user_time, system_time;
    uint64_t children_user_time, children_system_time; /* of those that the process has waited for */
    uint64_t birth;                                    /* tells a process from a later one with the same id */
    uint64_t image;                                    /* changes with an exec, almost surely */
    uint32_t cpu;                                      /* that the thread ran on last */
    uint32_t thread_count;                             /* of the process */
    bool is_kernel_thread;
};

bool pg_thread_status_parse(struct pg_str text, struct pg_thread_status *ret);

/* Does not allocate. */
bool pg_thread_status_read(pid_t pid, pid_t tid, struct pg_thread_status *ret);

/* The value of a line in the thread's `status` file, or empty. It lies in `scratch`. */
struct pg_str pg_proc_field(pid_t tid, const char *name, pg_buffer *scratch);

/* The number that such a value starts with, or 0. */
uint64_t pg_proc_number(pid_t tid, const char *name);

struct pg_code_mapping {
    uint64_t start, end, offset, major, minor, inode;
    uint32_t protection, flags;
    struct pg_str line, path;

    /* If another file's first page is mapped below it, with no code in between: that file, the bounds of that
     * mapping, and its inode. This mapping may then be a copy that replaced the file's text. */
    struct pg_str file_below;
    uint64_t file_below_start, file_below_end, file_below_inode;
};

/* Removes lines from the text of a `maps` file, through the next executable mapping. False at the end. */
bool pg_code_mapping_next(struct pg_str *maps, struct pg_code_mapping *ret);

/* Where the first page is mapped of the file that has this inode and is mapped at `address`, or 0. */
uint64_t pg_maps_file_start(struct pg_str maps, uint64_t address, uint64_t inode);

/* Appends the lines of a `maps` file that map files, except for a copy of text (in a memfd, say) that lies between
 * the mappings of the file that it was copied from. */
void pg_maps_without_copies(struct pg_str maps, pg_buffer *ret);

/* "NAME is VALUE" for a setting such as kernel.perf_event_paranoid, or NULL if it is at most `harmless`. Free it. */
char *pg_setting_above(const char *name, uint64_t harmless);

/* Appends the numbers in one of the kernel's lists of CPUs, such as "0-3,8". False if it is not such a list. */
bool pg_cpu_list_parse(struct pg_str text, pg_u32s *ret);

/* Fills the empty `ret` with the CPUs that are online, ascending. Without /sys they are taken to count from 0. */
void pg_online_cpus(pg_u32s *ret);
