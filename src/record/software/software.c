/* Sampling without branch records. A mechanism catches a thread in its own code, and a worker emulates what the thread
 * does next, on a copy, to learn its branches. This file chooses the mechanism and keeps the accounts. */
#include <sys/resource.h>
#include <unistd.h>

#include "os/perf_event.h"
#include "record/sampler.h"
#include "record/software/cpu_meter.h"
#include "record/software/permission.h"
#include "record/software/shortfall.h"
#include "record/software/ticks/ticks.h"

enum { ROUND_PERIOD = 100 * PG_MILLISECOND };

struct software {
    struct pg_sampler sampler;
    struct pg_mechanism_setting setting;
    struct pg_mechanism *mechanism;
    struct pg_workers *workers;
    struct pg_pace pace;
    struct pg_cpu_meter meter;
    pg_u32s cpus;
    char *method;
    bool has_started;
    uint64_t next_maintenance, next_round;
};

static void start(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    software->has_started = true;
    pg_workers_run(software->workers);
    pg_workers_wait_until_ready(software->workers);
    pg_cpu_meter_start(&software->meter, software->setting.workload);
    software->mechanism->start(software->mechanism);
}

static uint64_t work(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    pg_workload_reap(software->setting.workload);
    uint64_t now = pg_now();
    if (!software->has_started)
        return now + ROUND_PERIOD;
    if (now < software->next_maintenance)
        return software->next_maintenance;
    pg_workers_run(software->workers);
    pg_cpu_meter_watch(&software->meter);
    software->next_maintenance = now + software->mechanism->maintain(software->mechanism);
    if (now >= software->next_round) {
        pg_data_file_end_round(software->setting.file);
        software->next_round = now + ROUND_PERIOD;
    }
    return software->next_maintenance;
}

static void release(struct pg_sampler *sampler)
{
    pg_workers_stop(((struct software *)sampler)->workers);
}

static void finish(struct pg_sampler *sampler, struct pg_record_stats *stats)
{
    struct software *software = (struct software *)sampler;
    if (!software->has_started)
        return;
    struct pg_cpu_time used = pg_cpu_time_max(software->mechanism->finish(software->mechanism, &stats->warnings),
                                              pg_cpu_meter_read(&software->meter));
    stats->has_program_time = true;
    stats->user_seconds = pg_seconds(used.user);
    stats->program_seconds = pg_seconds(used.total);
    stats->lost_seconds = pg_seconds(software->pace.cost);
    struct pg_error *error = pg_workers_take_error(software->workers);
    if (error)
        pg_warnings_add(&stats->warnings, error);
    pg_shortfall_explain(&software->pace, used.user, &stats->warnings);
}

static void destroy(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    pg_workers_destroy(software->workers);
    if (software->mechanism)
        software->mechanism->destroy(software->mechanism);
    free(software->cpus.items);
    free(software->method);
    free(software);
}

static struct pg_error *check_emulator(void)
{
    struct pg_emulator *emulator;
    struct pg_error *error = pg_emulator_create(&emulator);
    pg_emulator_destroy(emulator);
    return error;
}

static struct pg_error *create_mechanism(struct software *software)
{
    software->method = pg_format("using the kernel's ticks");
    return pg_ticks_create(&software->setting, &software->mechanism);
}

static struct pg_error *prepare(struct software *software)
{
    const struct pg_mechanism_setting *setting = &software->setting;
    PG_EACH (pid, &setting->workload->pids)
        PG_TRY(pg_tracing_check(*pid, setting->workload->is_command));
    PG_TRY(check_emulator());
    pg_raise_file_limit();
    pg_online_cpus(&software->cpus);
    pg_pace_init(&software->pace, setting->options);
    PG_TRY(create_mechanism(software));
    software->sampler.method = software->method;
    software->sampler.attr.type = PERF_TYPE_SOFTWARE;
    software->sampler.attr.config = PERF_COUNT_SW_TASK_CLOCK;
    software->sampler.attr.sample_freq = software->pace.frequency;
    struct pg_mechanism *mechanism = software->mechanism;
    return pg_workers_create(&mechanism->sources, setting->options->stacks, mechanism->take_tick, mechanism,
                             &software->workers);
}

struct pg_error *pg_software_create(const struct pg_record_options *options, struct pg_workload *workload,
                                    struct pg_data_file *file, struct pg_sampler **ret)
{
    struct software *software = pg_alloc(1, sizeof *software);
    software->sampler = (struct pg_sampler){.attr = pg_data_file_layout(options->stacks),
                                            .descriptor = -1,
                                            .start = start,
                                            .work = work,
                                            .release = release,
                                            .finish = finish,
                                            .destroy = destroy};
    software->setting = (struct pg_mechanism_setting){options, workload, file, &software->pace, &software->cpus};
    struct pg_error *error = prepare(software);
    if (error)
        destroy(&software->sampler);
    else
        *ret = &software->sampler;
    return error;
}
