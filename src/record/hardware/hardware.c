/* An event that new threads and processes inherit must be bound to one CPU. So there is an event for each pair
 * of a thread that exists at the start and a CPU, and the events of a CPU share one ring buffer. */
#include "record/hardware/hardware.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/perf_event.h"
#include "record/hardware/event.h"
#include "record/hardware/ring.h"

enum {
    RING_BYTES = 512 << 10, /* what an ordinary user may lock for each CPU by default */
    MOST_PRECISE = 3,
    DRAIN_PERIOD = 100 * PG_MILLISECOND,
    SAMPLE_COST = 8000,            /* a guess at the nanoseconds of an interrupt that reads the branch records */
    SHORTEST_PORTABLE_PERIOD = 17, /* Zen 3 fills its 16 branch records within the period */
};

struct hardware {
    struct pg_sampler sampler; /* its attr is that of the first event that opened */
    struct pg_workload *workload;
    struct pg_data_file *file;
    PG_VEC(int) events;
    PG_VEC(struct pg_ring) rings;
    pg_buffer scratch;
    uint64_t refusing_cpus, throttles;
    bool refused_frequency;
};

static void start(struct pg_sampler *sampler)
{
    struct hardware *hardware = (struct hardware *)sampler;
    if (sampler->attr.enable_on_exec)
        return;
    PG_EACH (fd, &hardware->events)
        ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
    PG_AUTO_FREE pg_pids processes = {0};
    pg_workload_processes(hardware->workload, &processes);
    PG_EACH (pid, &processes)
        pg_data_file_add_process(hardware->file, *pid);
}

static uint64_t work(struct pg_sampler *sampler)
{
    struct hardware *hardware = (struct hardware *)sampler;
    pg_workload_reap(hardware->workload);
    struct epoll_event ready[64];
    while (epoll_wait(sampler->descriptor, ready, PG_LENGTH(ready), 0) == PG_LENGTH(ready))
        continue;
    bool has_records = false;
    PG_EACH (ring, &hardware->rings) {
        /* At most one ring's worth, so that a busy CPU cannot keep the others waiting. */
        for (size_t taken = 0; taken < RING_BYTES && pg_ring_take(ring, &hardware->scratch);) {
            struct perf_event_header header;
            memcpy(&header, hardware->scratch.items, sizeof header);
            hardware->throttles += header.type == PERF_RECORD_THROTTLE;
            pg_data_file_add(hardware->file, pg_buffer_str(&hardware->scratch));
            taken += header.size;
            has_records = true;
        }
    }
    if (has_records)
        pg_data_file_end_round(hardware->file);
    return pg_now() + DRAIN_PERIOD;
}

static void release(struct pg_sampler *sampler)
{
    (void)sampler;
}

static struct pg_sampler_cost cost(const struct pg_sampler *sampler)
{
    const struct hardware *hardware = (const struct hardware *)sampler;
    uint64_t time = hardware->file->samples * SAMPLE_COST;
    return (struct pg_sampler_cost){time, time};
}

uint64_t pg_hardware_period_for(double overhead)
{
    return pg_event_period_for((uint64_t)PG_MAX(overhead / 100 / pg_seconds(SAMPLE_COST), 1));
}

static void finish(struct pg_sampler *sampler, struct pg_record_stats *stats)
{
    struct hardware *hardware = (struct hardware *)sampler;
    PG_EACH (fd, &hardware->events)
        ioctl(*fd, PERF_EVENT_IOC_DISABLE, 0);
    work(sampler);
    if (hardware->refusing_cpus)
        pg_warn_hinted(&stats->warnings, PG_HINT_SOFTWARE_SAMPLER,
                       "%" PRIu64 " processors refused the event, and nothing was sampled on them\n"
                       "keep the program on the others with taskset",
                       hardware->refusing_cpus);
    if (hardware->refused_frequency)
        pg_warn(&stats->warnings,
                "this processor cannot sample at a frequency, so it took a sample every %" PRIu64 " events",
                (uint64_t)sampler->attr.sample_period);
    if (hardware->throttles)
        pg_warn_hinted(&stats->warnings, sampler->attr.freq ? PG_HINT_LOWER_FREQUENCY : PG_HINT_LONGER_PERIOD,
                       "the kernel paused the sampling %" PRIu64 " times, so the busiest code has too few samples\n"
                       "they came faster than kernel.perf_event_max_sample_rate allows",
                       hardware->throttles);
}

static void destroy(struct pg_sampler *sampler)
{
    struct hardware *hardware = (struct hardware *)sampler;
    PG_EACH (ring, &hardware->rings)
        pg_ring_unmap(ring);
    PG_EACH (fd, &hardware->events)
        close(*fd);
    close(sampler->descriptor);
    free(hardware->rings.items);
    free(hardware->events.items);
    free(hardware->scratch.items);
    free(hardware);
}

static struct pg_error *explain_refusal(const struct perf_event_attr *attr, int number)
{
    PG_AUTO_FREE char *setting = pg_setting_above("kernel.perf_event_paranoid", 2);
    if (number == EACCES || number == EPERM)
        return pg_error_hinted(
            PG_ERROR_SYSTEM, PG_HINT_SOFTWARE_SAMPLER, "perf_event_open is not permitted\n%s%s", setting ? setting : "",
            setting ? "; set it to 2" : "a seccomp filter forbids it, or the process is another user's");
    if (number == EMFILE)
        return pg_error_new(PG_ERROR_UNSUPPORTED,
                            "too many threads for the limit on open files\nraise it with ulimit -Hn");
    if (number == EINVAL && !attr->freq && attr->sample_period < SHORTEST_PORTABLE_PERIOD)
        return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_LONGER_PERIOD, "this processor needs a period above %d",
                               SHORTEST_PORTABLE_PERIOD - 1);
    return pg_error_hinted(PG_ERROR_SYSTEM, PG_HINT_SOFTWARE_SAMPLER,
                           "this machine has no usable branch records (perf_event_open: %s)\n"
                           "most virtual machines lack them",
                           strerror(number));
}

/* Leaves the highest precision that the CPU accepts in *attr. Only the system call can tell which that is. */
static int open_most_precise(struct perf_event_attr *attr, pid_t tid, uint32_t cpu)
{
    for (attr->precise_ip = MOST_PRECISE;; attr->precise_ip--) {
        int fd = pg_perf_event_open(attr, tid, cpu);
        if (fd >= 0 || !attr->precise_ip)
            return fd;
    }
}

/* The very first event decides between a frequency and a period for all. Zen 3 refuses a frequency. */
static int open_first_event(struct hardware *hardware, struct perf_event_attr *attr, pid_t tid, uint32_t cpu)
{
    int fd = open_most_precise(attr, tid, cpu);
    if (hardware->events.count)
        return fd;
    if (fd < 0 && errno == EINVAL && attr->freq) {
        struct perf_event_attr fixed = *attr;
        fixed.freq = 0;
        fixed.sample_period = pg_event_period_for(attr->sample_freq);
        fd = open_most_precise(&fixed, tid, cpu);
        hardware->refused_frequency = fd >= 0;
        *attr = fd >= 0 ? fixed : *attr;
    }
    if (fd >= 0)
        hardware->sampler.attr = *attr;
    return fd;
}

static struct pg_error *add_ring(struct hardware *hardware, int fd)
{
    struct pg_ring ring;
    pg_vec_reserve(&hardware->rings, hardware->rings.count + 1);
    if (!pg_ring_map(&ring, fd, RING_BYTES))
        return pg_error_new(PG_ERROR_SYSTEM,
                            "cannot map a sample buffer: %s\nraise kernel.perf_event_mlock_kb, or ulimit -l",
                            strerror(errno));
    pg_vec_push(&hardware->rings, ring);
    return NULL;
}

/* Sets *refusal to an errno value if this CPU cannot sample the event. */
static struct pg_error *open_cpu(struct hardware *hardware, const pg_u32s *threads, const struct pg_cpu_event *event,
                                 int *refusal)
{
    struct perf_event_attr attr = hardware->sampler.attr;
    attr.type = event->code.type;
    attr.config = event->code.config;
    attr.config1 = event->code.config1;
    attr.config2 = event->code.config2;
    int ring_owner = -1;
    pg_vec_reserve(&hardware->events, hardware->events.count + threads->count);
    PG_EACH (tid, threads) {
        int fd = ring_owner < 0 ? open_first_event(hardware, &attr, (pid_t)*tid, event->cpu)
                                : pg_perf_event_open(&attr, (pid_t)*tid, event->cpu);
        if (fd < 0 && errno == ESRCH)
            continue;
        if (fd < 0 && (ring_owner >= 0 || errno == EMFILE))
            return explain_refusal(&attr, errno);
        if (fd < 0) {
            hardware->refusing_cpus++;
            *refusal = errno;
            return NULL;
        }
        pg_vec_push(&hardware->events, fd);
        if (ring_owner < 0)
            PG_TRY(add_ring(hardware, ring_owner = fd));
        else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_owner) != 0)
            return explain_refusal(&attr, errno);

        /* By edge, since the event of a thread that has ended stays ready for good. */
        epoll_ctl(hardware->sampler.descriptor, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN | EPOLLET});
    }
    return NULL;
}

static struct pg_error *open_all(struct hardware *hardware, const struct pg_record_options *options)
{
    struct perf_event_attr *attr = &hardware->sampler.attr;
    PG_AUTO_FREE pg_cpu_events events = {0};
    PG_TRY(pg_events_choose(options->event, &events));
    PG_TRY(pg_event_attr(options, attr));
    attr->disabled = 1;
    attr->enable_on_exec = hardware->workload->is_command && options->delay <= 0;
    attr->watermark = 1;
    attr->wakeup_watermark = RING_BYTES / 4;

    pg_raise_file_limit();
    PG_AUTO_FREE pg_u32s threads = {0};
    pg_workload_threads(hardware->workload, &threads);
    int refusal = ESRCH;
    PG_EACH (event, &events)
        PG_TRY(open_cpu(hardware, &threads, event, &refusal));
    return hardware->rings.count ? NULL : explain_refusal(attr, refusal);
}

struct pg_error *pg_hardware_create(const struct pg_record_options *options, struct pg_workload *workload,
                                    struct pg_data_file *file, struct pg_sampler **ret)
{
    struct hardware *hardware = pg_alloc(1, sizeof *hardware);
    *hardware = (struct hardware){.sampler = {.descriptor = epoll_create1(EPOLL_CLOEXEC),
                                              .start = start,
                                              .work = work,
                                              .release = release,
                                              .cost = cost,
                                              .finish = finish,
                                              .destroy = destroy},
                                  .workload = workload,
                                  .file = file};
    *ret = &hardware->sampler;
    return open_all(hardware, options);
}
