#include "os/perf_event.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_exactly(const struct perf_event_attr *attr, pid_t tid, unsigned cpu)
{
    return (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int pg_perf_event_open(const struct perf_event_attr *attr, pid_t tid, unsigned cpu)
{
    struct perf_event_attr with_build_ids = *attr;
    with_build_ids.build_id = attr->mmap2;
    int fd = open_exactly(&with_build_ids, tid, cpu);
    return fd < 0 && errno == EINVAL && attr->mmap2 ? open_exactly(attr, tid, cpu) : fd;
}

void pg_raise_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}
