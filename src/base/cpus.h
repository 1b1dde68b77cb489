/* The CPUs that this process can use. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* The CPUs that the process may run on, or those that its cgroups give it time for if they are fewer. */
unsigned pg_available_cpus(void);

/* The CPUs that a process's cgroups give it time for, rounded up, or UINT_MAX if they set no limit. `membership` is the
 * path of its /proc/PID/cgroup, and `root` is where the hierarchies are mounted. It reads both versions of cgroups. */
unsigned pg_cgroup_cpu_limit(const char *membership, const char *root);

/* The threads that pay for themselves on so many bytes of input. */
uint64_t pg_threads_worth_starting(uint64_t bytes);

/* Some kernels put a thread that starts or wakes on the CPU of the thread that caused it, and leave the two there for
 * longer than a whole conversion takes. Between these two calls, `thread` may run on any of the caller's CPUs but the
 * one that the caller is on. */
void pg_keep_off_own_cpu(pthread_t thread);
void pg_allow_own_cpus(pthread_t thread);

static inline void pg_move_to_other_cpu(pthread_t thread)
{
    pg_keep_off_own_cpu(thread);
    pg_allow_own_cpus(thread);
}
