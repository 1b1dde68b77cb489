#include "record/software/ticks/events.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/cursor.h"
#include "os/perf_event.h"
#include "record/software/ticks/cpus.h"

enum { TICK_RING_BYTES = 256 << 10, ATTACH_ATTEMPTS = 3 };

/* The ticks of a clock carry the period that it was made with, even after a change. Only the clocks that profgen opens
 * itself ever change, so they are opened with a period that no inherited clock is given. */
enum { OPENING_PERIOD = 999999937 };

struct event_attrs {
    struct perf_event_attr clock, switches, tracker;
};

static struct event_attrs describe_events(const struct pg_tick_events *events)
{
    struct perf_event_attr common = pg_data_file_layout(false);
    common.type = PERF_TYPE_SOFTWARE;
    common.branch_sample_type = common.freq = 0;
    common.disabled = 1;
    common.enable_on_exec = events->start_on_exec;
    struct event_attrs attrs = {.clock = common, .switches = common};
    pg_switches_describe(&attrs.switches);
    attrs.clock.config = PERF_COUNT_SW_TASK_CLOCK;
    attrs.clock.sample_period = OPENING_PERIOD;
    attrs.clock.sample_type =
        PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attrs.clock.sample_regs_user = pg_emulator_tick_registers();
    attrs.clock.sample_stack_user = PG_TICK_STACK_BYTES;
    attrs.clock.wakeup_events = PG_TICKS_PER_WAKEUP; /* the kernel counts them for each ring, not for each thread */

    if (events->stands_by) {
        attrs.tracker = common;
        attrs.tracker.config = PERF_COUNT_SW_TASK_CLOCK;
        attrs.tracker.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
        attrs.clock.mmap = attrs.clock.mmap2 = attrs.clock.comm = attrs.clock.comm_exec = attrs.clock.task = 0;
        attrs.clock.enable_on_exec = attrs.switches.enable_on_exec = 0;
    }
    return attrs;
}

void pg_tick_parse(const struct pg_tick_events *events, struct pg_str record, struct pg_tick *ret)
{
    struct pg_cursor in = pg_cursor_at(record, sizeof(struct perf_event_header));
    ret->source.pid = (pid_t)pg_cursor_u32(&in);
    ret->source.tid = (pid_t)pg_cursor_u32(&in);
    ret->source.time = pg_cursor_u64(&in);
    ret->period = pg_cursor_u64(&in);
    if (ret->period == OPENING_PERIOD)
        ret->period = events->period;
    ret->has_registers = pg_cursor_u64(&in) == PERF_SAMPLE_REGS_ABI_64;
    if (!ret->has_registers)
        return;
    for (int i = 0; i < __builtin_popcountll(pg_emulator_tick_registers()); i++)
        ret->registers[i] = pg_cursor_u64(&in);
    uint64_t room = pg_cursor_u64(&in);
    for (size_t at = 0; at < PG_MIN(room, sizeof ret->stack); at += sizeof(uint64_t))
        memcpy(ret->stack + at, &(uint64_t){pg_cursor_u64(&in)}, sizeof(uint64_t));
    uint64_t filled = room ? pg_cursor_u64(&in) : 0;
    ret->stack_size = PG_MIN(filled, sizeof ret->stack);
}

static struct pg_error *explain_refusal(int number)
{
    if (number == EMFILE)
        return pg_error_new(PG_ERROR_UNSUPPORTED, "the program has too many threads for the limit on open files\n"
                                                  "a higher ulimit -Hn");
    PG_AUTO_FREE char *setting = pg_setting_above("kernel.perf_event_paranoid", 2);
    if (number == EACCES && setting)
        return pg_error_new(PG_ERROR_SYSTEM, "%s\nsysctl kernel.perf_event_paranoid=2", setting);
    return pg_error_new(PG_ERROR_SYSTEM, "perf_event_open fails (%s)\n%s", strerror(number),
                        pg_proc_number(getpid(), "Seccomp")
                            ? "a seccomp filter that permits it (in Docker, --cap-add=PERFMON)"
                        : number == EACCES || number == EPERM ? "CAP_PERFMON"
                                                              : "a newer kernel with CONFIG_PERF_EVENTS");
}

/* The owners are never enabled. */
static struct pg_error *open_rings(struct pg_tick_events *events, struct event_attrs attrs, uint32_t cpu,
                                   pg_tick_sources *sources)
{
    struct perf_event_attr *kinds[] = {&attrs.clock, &attrs.switches};
    for (size_t kind = 0; kind < PG_LENGTH(kinds); kind++) {
        kinds[kind]->inherit = kinds[kind]->enable_on_exec = 0;
        int fd = pg_perf_event_open(kinds[kind], 0, cpu);
        if (fd < 0)
            return explain_refusal(errno);
        pg_vec_push(&events->ring_owners, fd);
        struct pg_ring ring;
        if (!(kind ? pg_switches_map(&ring, fd) : pg_ring_map(&ring, fd, TICK_RING_BYTES)))
            return pg_error_new(PG_ERROR_SYSTEM,
                                "there is no locked memory for perf's buffers (%s)\n"
                                "a higher kernel.perf_event_mlock_kb or ulimit -l",
                                strerror(errno));
        if (kind) {
            pg_vec_push(&events->switch_rings, ring);
        } else {
            pg_vec_push(&events->tick_rings, ring);
            pg_vec_push(sources, (struct pg_tick_source){cpu, fd});
        }
    }
    return NULL;
}

/* Adds the event to `opened`, and has it write to the ring of `owner`. Sets errno if it fails. */
static bool open_into_ring(const struct perf_event_attr *attr, pid_t tid, uint32_t cpu, int owner,
                           pg_descriptors *opened)
{
    int fd = pg_perf_event_open(attr, tid, cpu);
    if (fd < 0)
        return false;
    pg_vec_push(opened, fd);
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, owner) == 0;
}

/* If two threads have equal events, a switch between them swaps their events. A clock that profgen opened could then
 * end with a child, after which its period could not be changed. An event that is not inherited keeps the two unequal.
 */
static bool open_anchor(struct pg_tick_events *events, const struct event_attrs *attrs, pid_t tid)
{
    struct perf_event_attr anchor = attrs->switches;
    anchor.inherit = anchor.enable_on_exec = 0;
    int fd = pg_perf_event_open(&anchor, tid, events->cpus.items[0]);
    if (fd >= 0)
        pg_vec_push(&events->anchors, fd);
    return fd >= 0;
}

/* Returns 0 or an errno value. */
static int open_thread(struct pg_tick_events *events, const struct event_attrs *attrs, pid_t tid)
{
    if (!open_anchor(events, attrs, tid))
        return errno;
    for (size_t i = 0; i < events->cpus.count; i++) {
        uint32_t cpu = events->cpus.items[i];
        int tick_ring = events->ring_owners.items[2 * i], switch_ring = events->ring_owners.items[2 * i + 1];
        if (!open_into_ring(&attrs->switches, tid, cpu, switch_ring, &events->switches) ||
            !open_into_ring(&attrs->clock, tid, cpu, tick_ring, &events->clocks) ||
            (events->stands_by && !open_into_ring(&attrs->tracker, tid, cpu, tick_ring, &events->trackers)) ||
            ioctl(pg_vec_last(&events->clocks), PERF_EVENT_IOC_PERIOD, &(uint64_t){events->period}) != 0)
            return errno;
    }
    return 0;
}

static void close_all(pg_descriptors *descriptors)
{
    PG_EACH (fd, descriptors)
        close(*fd);
    free(descriptors->items);
    *descriptors = (pg_descriptors){0};
}

static void close_threads(struct pg_tick_events *events)
{
    close_all(&events->anchors);
    close_all(&events->clocks);
    close_all(&events->switches);
    close_all(&events->trackers);
    events->refusing_threads = 0;
}

/* Sets *is_complete unless a thread appeared meanwhile. There is no telling whether it has inherited the events. */
static struct pg_error *open_threads(struct pg_tick_events *events, const struct event_attrs *attrs,
                                     const struct pg_mechanism_setting *setting, bool *is_complete)
{
    PG_AUTO_FREE pg_u32s before = {0};
    PG_AUTO_FREE pg_u32s after = {0};
    PG_CLEANUP(pg_table_deinit) struct pg_table opened = {0};
    int refusal = 0;
    pg_workload_threads(setting->workload, &before);
    PG_EACH (tid, &before) {
        pg_table_put(&opened, *tid, 0, 1);
        int number = open_thread(events, attrs, (pid_t)*tid);
        if (number == EACCES) /* as for a child that has changed its user */
            refusal = number, events->refusing_threads++;
        else if (number && number != ESRCH)
            return explain_refusal(number);
    }
    pg_workload_threads(setting->workload, &after);
    *is_complete = true;
    PG_EACH (tid, &after)
        *is_complete &= pg_table_get(&opened, *tid, 0);
    return refusal && !events->clocks.count ? explain_refusal(refusal) : NULL;
}

struct pg_error *pg_tick_events_open(struct pg_tick_events *events, const struct pg_mechanism_setting *setting,
                                     pg_tick_sources *sources)
{
    events->start_on_exec = setting->workload->is_command && setting->options->delay <= 0;
    events->stands_by = setting->is_taken;
    struct event_attrs attrs = describe_events(events);
    events->period = setting->pace->period / PG_TICKS_PER_WAKEUP;
    pg_usable_cpus(setting->workload, setting->cpus, &events->cpus);
    PG_EACH (cpu, &events->cpus)
        PG_TRY(open_rings(events, attrs, *cpu, sources));
    bool is_complete = false;
    for (int attempt = 0; attempt < ATTACH_ATTEMPTS && !is_complete; attempt++) {
        close_threads(events);
        PG_TRY(open_threads(events, &attrs, setting, &is_complete));
    }
    return NULL;
}

static void enable_all(const pg_descriptors *descriptors, bool enabled)
{
    PG_EACH (fd, descriptors)
        ioctl(*fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

void pg_tick_events_enable(const struct pg_tick_events *events, bool enabled)
{
    enable_all(&events->switches, enabled);
    enable_all(&events->clocks, enabled);
}

void pg_tick_events_enable_trackers(const struct pg_tick_events *events, bool enabled)
{
    enable_all(&events->trackers, enabled);
}

void pg_tick_events_set_period(struct pg_tick_events *events, uint64_t period)
{
    events->period = period;
    PG_EACH (fd, &events->clocks)
        ioctl(*fd, PERF_EVENT_IOC_PERIOD, &period);
}

uint64_t pg_tick_events_cpu_time(const struct pg_tick_events *events)
{
    uint64_t total = 0, time;
    PG_EACH (fd, events->stands_by ? &events->trackers : &events->clocks)
        total += read(*fd, &time, sizeof time) == sizeof time ? time : 0;
    return total;
}

void pg_tick_events_close(struct pg_tick_events *events)
{
    close_threads(events);
    PG_EACH (ring, &events->tick_rings)
        pg_ring_unmap(ring);
    PG_EACH (ring, &events->switch_rings)
        pg_ring_unmap(ring);
    close_all(&events->ring_owners);
    free(events->cpus.items);
    free(events->tick_rings.items);
    free(events->switch_rings.items);
}
