/* Opening the kernel's perf events, for both samplers. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

/* Returns a descriptor, or -1 with errno set. An event that reports mappings has the kernel put each file's build id in
 * them, if the kernel is Linux 5.12 or later. */
int pg_perf_event_open(const struct perf_event_attr *attr, pid_t tid, unsigned cpu);
