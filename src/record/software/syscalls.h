/* What stopping a thread with ptrace does to its system call. The host's back end implements this. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A thread that the calling thread has stopped. */
struct pg_stop {
    pid_t tid;
    int signal;          /* that the thread was about to get, or 0 */
    bool is_job_control; /* the program is being stopped anyway */
    bool is_exec;        /* the thread is about to start a new program */
};

/* Waits for the thread's next stop, and describes it. False if none will come. */
typedef bool pg_stop_waiter(struct pg_stop *stop);

enum pg_syscall_state {
    PG_THREAD_IN_OWN_CODE, /* or about to go on there, with the result of a system call */
    PG_THREAD_IN_SYSCALL,  /* which will start again */
    PG_THREAD_GETS_EINTR,  /* from a call that could not be repaired */
    PG_THREAD_NOT_STOPPED,
};

/* What the repair cannot prevent on this host, in words that follow "a stop can". */
extern const char pg_stop_effects[];

/* The kernel restarts most calls that a stop has interrupted. A few fail with EINTR instead, and some resume through
 * restart_syscall, which a seccomp filter may forbid. As far as the host allows, this makes both kinds start again as
 * the call that they were, unless a signal handler runs first. A transfer that has begun returns the part that is done,
 * and nothing can mend that without a call that the program did not make.
 *
 * The repair may take the thread on to a later stop. */
enum pg_syscall_state pg_syscall_repair(struct pg_stop *stop, pg_stop_waiter *wait);
