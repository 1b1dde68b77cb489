#include "record/software/cpu_meter.h"

#include <sys/resource.h>

/* The time between two readings is at least this many times what one takes. */
enum { READING_COST_FACTOR = 500 };

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * PG_SECOND + (uint64_t)time.tv_usec * 1000;
}

static void take_reading(struct pg_cpu_meter *meter)
{
    uint64_t started = pg_own_cpu_time(), user = 0, system = 0;
    struct rusage ended;
    if (meter->workload->is_command && getrusage(RUSAGE_CHILDREN, &ended) == 0)
        user = nanoseconds(ended.ru_utime), system = nanoseconds(ended.ru_stime);
    PG_AUTO_FREE pg_pids processes = {0};
    PG_AUTO_FREE pg_buffer file = {0};
    pg_workload_processes(meter->workload, &processes);
    struct pg_thread_status status;
    PG_EACH (pid, &processes)
        if (pg_proc_read(&file, "/proc/%d/stat", *pid) && pg_thread_status_parse(pg_buffer_str(&file), &status)) {
            user += status.user_time + status.children_user_time;
            system += status.system_time + status.children_system_time;
        }
    meter->highest = pg_cpu_time_max(meter->highest, (struct pg_cpu_time){user, user + system});
    meter->next_reading = pg_now() + READING_COST_FACTOR * (pg_own_cpu_time() - started);
}

void pg_cpu_meter_start(struct pg_cpu_meter *meter, const struct pg_workload *workload)
{
    *meter = (struct pg_cpu_meter){.workload = workload};
    take_reading(meter);
    meter->at_start = meter->highest;
}

void pg_cpu_meter_watch(struct pg_cpu_meter *meter)
{
    if (!meter->workload->is_command && !meter->workload->is_selection && pg_now() >= meter->next_reading)
        take_reading(meter);
}

struct pg_cpu_time pg_cpu_meter_read(struct pg_cpu_meter *meter)
{
    take_reading(meter);
    return (struct pg_cpu_time){meter->highest.user - meter->at_start.user,
                                meter->highest.total - meter->at_start.total};
}
