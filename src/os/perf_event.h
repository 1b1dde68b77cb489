/* Opening the kernel's perf events, for both samplers. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

/* Returns a descriptor, or -1 with errno set. An event that reports mappings has the kernel put each file's build id in
 * them, if the kernel is Linux 5.12 or later. */
int pg_perf_event_open(const struct perf_event_attr *attr, pid_t tid, unsigned cpu);

/* Raises the limit on open files to its maximum, since a sampler needs a descriptor for each thread on each CPU. Call
 * it after forking the command, which must not inherit the new limit. */
void pg_raise_file_limit(void);
