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

/* Some kernels start a thread on the CPU of its creator, and leave the two there for milliseconds. This moves the
 * thread to another of the caller's CPUs, and then lets it run on any. */
void pg_move_to_other_cpu(pthread_t thread);
