#include "record/hardware/event.h"

#include "record/data_file.h"
#include "record/hardware/host.h"

enum {
    DEFAULT_PERIOD = 100003,         /* a prime, which is unlikely to fall in step with a loop */
    TYPICAL_BRANCH_RATE = 400000000, /* taken branches in a second of CPU time */
};

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

static bool starts_with_number(const pg_buffer *file, uint64_t *ret)
{
    struct pg_str text = pg_buffer_str(file);
    return pg_str_eat_decimal(&text, ret);
}

/* An event on an offline CPU would open too, but its buffer would exceed the memory that a user may lock, which
 * the kernel grants for each online one. */
static struct pg_error *add_online_cpus(struct pg_event_code code, pg_cpu_events *ret)
{
    PG_AUTO_FREE pg_buffer file = {0};
    PG_AUTO_FREE pg_u32s online = {0};
    if (!pg_proc_read(&file, "/sys/devices/system/cpu/online") || !pg_cpu_list_parse(pg_buffer_str(&file), &online))
        return pg_error_hinted(PG_ERROR_SYSTEM, PG_HINT_SOFTWARE_SAMPLER,
                               "/sys/devices/system/cpu/online does not list the processors\nmount /sys");
    PG_EACH (cpu, &online)
        pg_vec_push(ret, (struct pg_cpu_event){*cpu, code});
    return NULL;
}

/* Gives the event to the CPUs of its PMU, if this machine has that PMU. */
static void assign_to_pmu(const struct pg_branch_event *event, pg_cpu_events *events)
{
    PG_AUTO_FREE pg_buffer file = {0};
    PG_AUTO_FREE pg_u32s members = {0};
    uint64_t type;
    if (!pg_proc_read(&file, PMU_DIRECTORY "/%s/type", event->pmu) || !starts_with_number(&file, &type) ||
        !pg_proc_read(&file, PMU_DIRECTORY "/%s/cpus", event->pmu) ||
        !pg_cpu_list_parse(pg_buffer_str(&file), &members))
        return;
    struct pg_event_code code = event->code;
    code.type = (uint32_t)type;
    PG_EACH (member, &members)
        PG_EACH (entry, events)
            if (entry->cpu == *member)
                entry->code = code;
}

static struct pg_error *choose_taken_branches(pg_cpu_events *ret)
{
    PG_AUTO_FREE pg_buffer cpuinfo = {0};
    PG_AUTO_FREE pg_branch_events events = {0};
    pg_proc_read(&cpuinfo, "/proc/cpuinfo");
    PG_TRY(pg_host_branch_events(pg_buffer_str(&cpuinfo), &events));
    PG_EACH (event, &events) {
        if (event->pmu)
            assign_to_pmu(event, ret);
        else
            PG_TRY(add_online_cpus(event->code, ret));
    }
    return NULL;
}

struct pg_error *pg_events_choose(const char *name, pg_cpu_events *ret)
{
    if (!name)
        return choose_taken_branches(ret);
    struct pg_str raw = pg_str_of(name);
    struct pg_event_code code = {.type = PERF_TYPE_RAW};
    const char *failure = pg_str_eat(&raw, "r") && pg_str_to_hex(raw, &code.config) ? NULL : pg_pfm_encode(name, &code);
    if (failure)
        return pg_error_new(PG_ERROR_USAGE,
                            "cannot encode the event %s: %s\ngive one of libpfm4's names, or a raw code such as r20c4",
                            name, failure);
    return add_online_cpus(code, ret);
}

uint64_t pg_event_period_for(uint64_t frequency)
{
    return TYPICAL_BRANCH_RATE / frequency | 1;
}

struct pg_error *pg_event_attr(const struct pg_record_options *options, struct perf_event_attr *ret)
{
    *ret = pg_data_file_layout(options->stacks);
    ret->exclude_callchain_kernel = options->stacks;
    ret->freq = options->frequency != 0;
    if (!ret->freq) {
        ret->sample_period = options->period ? options->period : DEFAULT_PERIOD;
        return NULL;
    }
    ret->sample_freq = options->frequency;
    ret->sample_type |= PERF_SAMPLE_PERIOD; /* so that a conversion can tell how much the periods vary */

    /* The kernel lowers its limit by itself when interrupts take too long. */
    PG_AUTO_FREE pg_buffer file = {0};
    uint64_t limit;
    pg_proc_read(&file, "/proc/sys/kernel/perf_event_max_sample_rate");
    if (starts_with_number(&file, &limit) && options->frequency > limit)
        return pg_error_hinted(PG_ERROR_UNSUPPORTED, PG_HINT_LOWER_FREQUENCY,
                               "kernel.perf_event_max_sample_rate allows only %u samples a second", (unsigned)limit);
    return NULL;
}
