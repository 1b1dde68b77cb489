/* What stopping a thread with ptrace does to its system call. The host's back end implements this. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns whether a stopped thread is on its way out of a system call, as opposed to in its own code.
 *
 * The kernel restarts most calls that a stop has interrupted. A few fail with EINTR instead, and some resume through
 * restart_syscall, which a seccomp filter may forbid. This makes both kinds start again as the call
 * that they were, unless a signal handler runs first. A transfer that has begun returns the part that is done, and
 * nothing can mend that without a call that the program did not make. */
bool pg_syscall_repair(pid_t tid);
