/* Sampling through perf_event_open: an event for each thread and processor, and a ring buffer for each processor. */
#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/sampler.h"

/* The data of a ring is what an ordinary user may lock for each processor by default. */
enum { RING_BYTES = 512 << 10, MOST_PRECISE = 3, DRAIN_PERIOD = 100 * PG_MILLISECOND };

struct ring {
    struct perf_event_mmap_page *page;
    size_t size;
    int fd;
};

struct hardware {
    struct pg_sampler sampler;
    struct pg_workload *workload;
    struct pg_data_file *file;
    PG_VEC(int) events;
    PG_VEC(struct ring) rings;
    pg_buffer scratch;
    uint64_t refusing_processors;
};

static void drain(struct hardware *hardware, const struct ring *ring)
{
    const char *data = (const char *)ring->page + ring->page->data_offset;
    uint64_t size = ring->page->data_size, tail = ring->page->data_tail;
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    for (struct perf_event_header header; tail < head; tail += header.size) {
        size_t at = tail % size;
        memcpy(&header, data + at, sizeof header);
        if (header.size < sizeof header)
            break;
        size_t before_end = PG_MIN(header.size, size - at);
        hardware->scratch.count = 0;
        pg_vec_append(&hardware->scratch, data + at, before_end);
        pg_vec_append(&hardware->scratch, data, header.size - before_end);
        pg_data_file_add(hardware->file, pg_buffer_str(&hardware->scratch));
    }
    __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
}

static uint64_t work(struct pg_sampler *sampler)
{
    struct hardware *hardware = (struct hardware *)sampler;
    pg_workload_reap(hardware->workload);
    struct epoll_event ready[64];
    while (epoll_wait(sampler->descriptor, ready, PG_LENGTH(ready), 0) == PG_LENGTH(ready))
        continue;
    PG_EACH (ring, &hardware->rings)
        drain(hardware, ring);
    pg_data_file_end_round(hardware->file);
    return pg_now() + DRAIN_PERIOD;
}

static void release(struct pg_sampler *sampler)
{
    (void)sampler;
}

static void finish(struct pg_sampler *sampler, struct pg_record_stats *stats)
{
    struct hardware *hardware = (struct hardware *)sampler;
    PG_EACH (fd, &hardware->events)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
    work(sampler);
    stats->unsampled_processors = hardware->refusing_processors;
}

static void destroy(struct pg_sampler *sampler)
{
    struct hardware *hardware = (struct hardware *)sampler;
    PG_EACH (ring, &hardware->rings)
        munmap(ring->page, ring->size);
    PG_EACH (fd, &hardware->events)
        close(*fd);
    close(sampler->descriptor);
    free(hardware->rings.items);
    free(hardware->events.items);
    free(hardware->scratch.items);
    free(hardware);
}

static struct pg_error *explain(int number)
{
    PG_AUTO_FREE char *setting = pg_setting_above("kernel.perf_event_paranoid", 2);
    if (number == EACCES || number == EPERM)
        return pg_error_hinted(
            PG_ERROR_SYSTEM, PG_HINT_SOFTWARE_SAMPLER, "perf_event_open is not permitted\n%s%s", setting ? setting : "",
            setting ? "; set it to 2" : "a seccomp filter forbids it, or the process is another user's");
    if (number == EMFILE)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "too many threads for the limit on open files\nraise it with ulimit -Hn");
    return pg_error_hinted(PG_ERROR_SYSTEM, PG_HINT_SOFTWARE_SAMPLER,
                           "this machine has no usable branch records (perf_event_open: %s)\n"
                           "most virtual machines lack them",
                           strerror(number));
}

/* The first event to open settles the precision of all. */
static int open_event(struct hardware *hardware, pid_t tid, int processor)
{
    struct perf_event_attr *attr = &hardware->sampler.attr;
    bool settled = hardware->events.count;
    if (!settled)
        attr->precise_ip = MOST_PRECISE;
    for (;; attr->precise_ip--) {
        int fd = (int)syscall(SYS_perf_event_open, attr, tid, processor, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0)
            pg_vec_push(&hardware->events, fd);
        if (fd >= 0 || settled || !attr->precise_ip)
            return fd;
    }
}

static struct pg_error *add_ring(struct hardware *hardware, int fd)
{
    size_t size = RING_BYTES + (size_t)sysconf(_SC_PAGESIZE);
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return pg_error_new(PG_ERROR_SYSTEM,
                            "cannot map a sample buffer: %s\nraise kernel.perf_event_mlock_kb, or ulimit -l",
                            strerror(errno));
    pg_vec_push(&hardware->rings, (struct ring){page, size, fd});
    return NULL;
}

/* Sets *refusal to an errno value if this processor cannot sample the event. */
static struct pg_error *open_processor(struct hardware *hardware, const pg_u32s *threads, int processor, int *refusal)
{
    size_t ring = hardware->rings.count;
    PG_EACH (tid, threads) {
        int fd = open_event(hardware, (pid_t)*tid, processor);
        if (fd < 0 && errno == ESRCH)
            continue;
        if (fd < 0 && (ring < hardware->rings.count || errno == EMFILE))
            return explain(errno);
        if (fd < 0) {
            hardware->refusing_processors += errno != ENODEV; /* which means offline */
            *refusal = errno;
            return NULL;
        }
        if (ring == hardware->rings.count)
            PG_TRY(add_ring(hardware, fd));
        else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, hardware->rings.items[ring].fd) != 0)
            return explain(errno);

        /* By edge, since the event of a thread that has ended stays ready for good. */
        epoll_ctl(hardware->sampler.descriptor, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    }
    return NULL;
}

/* The kernel reports only the mappings that are made from now on. */
static void describe_process(struct hardware *hardware)
{
    struct pg_origin origin = {hardware->workload->pids.items[0], hardware->workload->pids.items[0], 0};
    struct pg_thread_status status = {0};
    pg_thread_status_read(origin.pid, origin.tid, &hardware->scratch, &status);
    pg_data_file_add_exec(hardware->file, origin, status.name);
    pg_proc_read(&hardware->scratch, "/proc/%d/maps", origin.pid);
    struct pg_str maps = pg_buffer_str(&hardware->scratch);
    for (struct pg_code_mapping mapping; pg_code_mapping_next(&maps, &mapping);)
        pg_data_file_add_mapping(hardware->file, origin, &mapping);
}

static struct pg_error *open_all(struct hardware *hardware)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    PG_AUTO_FREE pg_u32s threads = {0};
    pg_proc_list(hardware->workload->pids.items[0], &threads);
    int refusal = ESRCH, processors = (int)sysconf(_SC_NPROCESSORS_CONF);
    for (int processor = 0; processor < processors; processor++)
        PG_TRY(open_processor(hardware, &threads, processor, &refusal));
    if (!hardware->rings.count)
        return explain(refusal);
    if (hardware->workload->is_command)
        return NULL;
    PG_EACH (fd, &hardware->events)
        ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
    describe_process(hardware);
    return NULL;
}

struct pg_error *pg_hardware_create(const struct perf_event_attr *attr, struct pg_workload *workload,
                                    struct pg_data_file *file, struct pg_sampler **ret)
{
    struct hardware *hardware = pg_alloc(1, sizeof *hardware);
    *hardware = (struct hardware){.sampler = {*attr, epoll_create1(EPOLL_CLOEXEC), work, release, finish, destroy},
                                  .workload = workload,
                                  .file = file};
    hardware->sampler.attr.disabled = 1;
    hardware->sampler.attr.enable_on_exec = workload->is_command;
    hardware->sampler.attr.watermark = 1;
    hardware->sampler.attr.wakeup_watermark = RING_BYTES / 4;
    struct pg_error *error = open_all(hardware);
    if (error)
        destroy(&hardware->sampler);
    else
        *ret = &hardware->sampler;
    return error;
}
