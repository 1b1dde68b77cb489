/* The processes that a recording samples: a command that the recorder runs, or processes that are already running. */
#pragma once

#include "base/warnings.h"
#include "os/command.h"
#include "os/process_tree.h"

/* The birth, as in pg_thread_status, tells a process from a later one with the same id. */
struct pg_process {
    pid_t pid;
    uint64_t birth;
};

typedef PG_VEC(struct pg_process) pg_processes;

/* Start from a zeroed one. */
struct pg_workload {
    pg_pids pids;         /* each is sampled with all of its threads and descendants */
    bool is_command;      /* the only pid is that of `command` */
    pg_processes running; /* those of `pids` that were running before */

    /* Of the descendants, only those that are born while sampling count. See pg_workload_select. */
    bool is_selection;
    pg_u32s *listed_threads;

    /* Unless `is_command` is set, this is absent, or it puts load on the sampled processes and is not sampled. */
    struct pg_command command;

    /* When a sampled command's descendant loses its parent, as a daemon does, it becomes a child of this process. */
    bool follows_orphans; /* the workload lasts until those have ended too */
    pg_pids orphans;      /* those that were running when last looked for */
    pg_pids strangers;    /* children that this process had before the command, and that are no part of the workload */
};

/* Fails unless /proc is that of this process's pid namespace. */
struct pg_error *pg_workload_check_proc(void);

/* Adds a running process, given its id or that of one of its threads. Adding one twice has no effect. */
struct pg_error *pg_workload_add_process(struct pg_workload *workload, pid_t id);

/* Prepares the command, which pg_command_start then starts. It is sampled only if no process was added before. */
struct pg_error *pg_workload_add_command(struct pg_workload *workload, const char *const *argv,
                                         const struct pg_saved_signals *signals);

/* Makes exactly these processes the sampled ones, for the next sampler that is created. A command runs on. */
void pg_workload_select(struct pg_workload *workload, const pg_processes *processes);

/* For a selection, between creating a sampler and starting it. False if a thread ended while the sampler attached and
 * another process has taken its id, so that the sampler may have attached to that process. */
bool pg_workload_is_intact(const struct pg_workload *workload);

/* Collects every child that has ended, without blocking. Nothing else may wait for our children. */
void pg_workload_reap(struct pg_workload *workload);

/* Whether one of the added or selected processes is still running. */
bool pg_workload_is_running(const struct pg_workload *workload);

/* Whether there is nothing more to record: the command has ended, or every sampled process has. */
bool pg_workload_has_ended(struct pg_workload *workload);

/* Fills the empty `ret` with the sampled processes and all of their descendants, as they are now. */
void pg_workload_processes(const struct pg_workload *workload, pg_pids *ret);

/* Appends the threads of those processes. */
void pg_workload_threads(const struct pg_workload *workload, pg_u32s *ret);

/* After a recording: warns if it ended too early for the user's purpose, because the command left a daemon running or
 * the sampled processes ended. */
void pg_workload_warn(struct pg_workload *workload, pg_warnings *warnings);

/* A path from which the executable of a sampled process can be read, also if it is deleted or in a container. For a
 * command it may be a script. The caller frees it. */
char *pg_workload_executable(const struct pg_workload *workload, pid_t pid);

void pg_workload_deinit(struct pg_workload *workload);
