/* What /proc says about other processes. A process can end at any time, so failure is just "false". */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

enum { PG_MILLISECOND = 1000000, PG_SECOND = 1000 * PG_MILLISECOND };

/* CLOCK_MONOTONIC, in nanoseconds like all times here. */
uint64_t pg_now(void);

/* The CPU time of the calling thread, and that of all threads of this process. */
uint64_t pg_own_cpu_time(void);
uint64_t pg_process_cpu_time(void);

struct pg_cpu_time {
    uint64_t user, total;
};

static inline struct pg_cpu_time pg_cpu_time_max(struct pg_cpu_time a, struct pg_cpu_time b)
{
    return (struct pg_cpu_time){PG_MAX(a.user, b.user), PG_MAX(a.total, b.total)};
}

static inline double pg_seconds(uint64_t time)
{
    return (double)time / 1e9;
}

/* Replaces the contents of `ret` with the file at the formatted path. */
__attribute__((format(printf, 2, 3))) bool pg_proc_read(pg_buffer *ret, const char *format, ...);

/* Replaces the contents of `ret` with the ids of a process's threads, or with 0 of all processes, ascending. */
bool pg_proc_list(pid_t pid, pg_u32s *ret);

struct pg_thread_status {
    char name[16], state;
    pid_t parent;
    uint64_t user_time, system_time;
    uint64_t children_user_time, children_system_time; /* of those that the process has waited for */
    uint64_t birth;                                    /* tells a process from a later one with the same id */
    uint64_t image;                                    /* changes with an exec, almost surely */
    uint32_t processor;                                /* that it ran on last */
};

bool pg_thread_status_parse(struct pg_str text, struct pg_thread_status *ret);
bool pg_thread_status_read(pid_t pid, pid_t tid, pg_buffer *scratch, struct pg_thread_status *ret);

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

/* Appends the lines of a `maps` file that map files, except for a copy of text (in a memfd, say) that lies between
 * the mappings of the file that it was copied from. */
void pg_maps_without_copies(struct pg_str maps, pg_buffer *ret);

/* "NAME is VALUE" for a setting such as kernel.perf_event_paranoid, or NULL if it is at most `harmless`. Free it. */
char *pg_setting_above(const char *name, uint64_t harmless);

/* Appends the numbers in one of the kernel's lists of processors, such as "0-3,8". False if it is not such a list. */
bool pg_processor_list_parse(struct pg_str text, pg_u32s *ret);

/* Fills the empty `ret` with the processors that are online, ascending. Without /sys they are taken to count from 0. */
void pg_online_processors(pg_u32s *ret);
