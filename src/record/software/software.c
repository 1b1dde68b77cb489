/* Sampling without branch records. A mechanism catches a thread in its own code, and the recorder emulates what the
 * thread does next, on a copy, to learn its branches. This file chooses the mechanisms and keeps the accounts.
 *
 * The agent (agent/) gives all registers, so it samples every thread that it reaches. The kernel's ticks (ticks/)
 * sample the other threads, if perf events are allowed. */
#include <sys/resource.h>
#include <unistd.h>

#include "os/perf_event.h"
#include "record/sampler.h"
#include "record/software/agent/agent.h"
#include "record/software/cpu_meter.h"
#include "record/software/permission.h"
#include "record/software/shortfall.h"
#include "record/software/ticks/ticks.h"

enum { ROUND_PERIOD = 100 * PG_MILLISECOND };

struct software {
    struct pg_sampler sampler;
    struct pg_mechanism_setting setting;
    struct pg_agent *agent;         /* NULL if it is not in use */
    struct pg_mechanism *mechanism; /* the kernel's ticks, or NULL */
    struct pg_workers *workers;     /* theirs */
    char *remedy;                   /* what would allow them, if they are refused */
    struct pg_pace pace;
    struct pg_cpu_meter meter;
    pg_u32s cpus;
    char *method;
    bool has_started;
    uint64_t began; /* about when profgen started */
    uint64_t next_maintenance, next_round;
};

/* The kernel takes some 25 ms to open its first perf event. A longer wait is one for a CPU, which a busy machine would
 * have imposed on the command as well. */
static uint64_t cost_of_starting(const struct software *software)
{
    enum { MAX_WAIT = 30 * PG_MILLISECOND };
    return PG_MIN(pg_now() - software->began, pg_clock_read(CLOCK_PROCESS_CPUTIME_ID) + MAX_WAIT);
}

static void start(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    software->has_started = true;
    if (software->mechanism) {
        pg_workers_run(software->workers);
        pg_workers_wait_until_ready(software->workers);
    }
    pg_cpu_meter_start(&software->meter, software->setting.workload);
    if (software->mechanism)
        software->mechanism->start(software->mechanism);
    if (software->agent)
        pg_agent_start(software->agent, software->mechanism);
    if (software->setting.workload->is_command && software->setting.options->delay <= 0)
        software->pace.cost += cost_of_starting(software);
}

/* Returns the nanoseconds until it should be called again. */
static uint64_t maintain(struct software *software)
{
    pg_cpu_meter_watch(&software->meter);
    if (software->agent)
        pg_agent_maintain(software->agent);
    if (!software->mechanism) {
        if (pg_now() >= software->meter.next_reading)
            pg_pace_note_cpu_time(&software->pace, pg_cpu_meter_read(&software->meter).total);
        return ROUND_PERIOD;
    }
    pg_workers_run(software->workers);
    return software->mechanism->maintain(software->mechanism);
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
    software->next_maintenance = now + maintain(software);
    if (now >= software->next_round) {
        pg_data_file_end_round(software->setting.file);
        software->next_round = now + ROUND_PERIOD;
    }
    return software->next_maintenance;
}

static void release(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    if (software->agent)
        pg_agent_pause(software->agent);
    if (software->workers)
        pg_workers_stop(software->workers);
}

static struct pg_sampler_cost cost(const struct pg_sampler *sampler)
{
    const struct pg_pace *pace = &((const struct software *)sampler)->pace;
    uint64_t by_rate = pace->charged;
    return (struct pg_sampler_cost){pace->cost, by_rate};
}

static void warn(struct pg_sampler *sampler, pg_warnings *warnings)
{
    const struct software *software = (struct software *)sampler;
    if (software->agent && software->remedy)
        pg_agent_warn_of_absences(software->agent, software->remedy, warnings);
}

static void finish(struct pg_sampler *sampler, struct pg_record_stats *stats)
{
    struct software *software = (struct software *)sampler;
    if (!software->has_started)
        return;
    struct pg_cpu_time used = pg_cpu_meter_read(&software->meter);
    struct pg_agent_account by_agent = {0};
    if (software->agent)
        by_agent = pg_agent_finish(software->agent, software->remedy, &stats->warnings);
    if (software->mechanism)
        used = pg_cpu_time_max(used, software->mechanism->finish(software->mechanism, &stats->warnings));
    stats->has_program_time = true;
    stats->user_seconds = pg_seconds(used.user);
    stats->program_seconds = pg_seconds(used.total);
    stats->lost_seconds = pg_seconds(software->pace.cost);
    struct pg_error *error = software->workers ? pg_workers_take_error(software->workers) : NULL;
    if (error)
        pg_warnings_add(&stats->warnings, error);
    pg_shortfall_explain(&software->pace, used.user, by_agent, &stats->warnings);
}

static void destroy(struct pg_sampler *sampler)
{
    struct software *software = (struct software *)sampler;
    pg_workers_destroy(software->workers);
    pg_agent_destroy(software->agent);
    if (software->mechanism)
        software->mechanism->destroy(software->mechanism);
    free(software->remedy);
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

static bool is_agent_thread(const void *agent, pid_t tid)
{
    return pg_agent_covers(agent, tid);
}

static void delete_error(struct pg_error **error)
{
    pg_error_destroy(*error);
}

/* Each of the two errors has a cause on its first line, and on its second what would help. */
static struct pg_error *do_without_ticks(struct software *software, const struct pg_error *refusal,
                                         const struct pg_error *obstacle)
{
    struct pg_str remedy = pg_str_of(pg_error_message(refusal)), cause = pg_str_cut_line(&remedy);
    software->remedy = pg_format("%.*s", PG_STR_ARGS(remedy));
    if (software->setting.workload->is_selection)
        return pg_error_new(PG_ERROR_SYSTEM,
                            "cannot sample a process that is already running, since %.*s\n"
                            "that needs %s; or else start the program with profgen watch -- COMMAND",
                            PG_STR_ARGS(cause), software->remedy);
    if (!software->setting.workload->is_command)
        return pg_error_new(PG_ERROR_SYSTEM,
                            "cannot sample a process that is already running, since %.*s\n"
                            "start the program with profgen record -- COMMAND, which needs no perf events; -p needs %s",
                            PG_STR_ARGS(cause), software->remedy);
    if (!obstacle) {
        software->method = pg_format("using an agent in the program alone, since %.*s", PG_STR_ARGS(cause));
        return NULL;
    }
    struct pg_str advice = pg_str_of(pg_error_message(obstacle)), what = pg_str_cut_line(&advice);
    return pg_error_new(PG_ERROR_SYSTEM, "cannot sample the command: %.*s, and %.*s\n%.*s%sthe kernel's ticks need %s",
                        PG_STR_ARGS(what), PG_STR_ARGS(cause), PG_STR_ARGS(advice), advice.size ? "; or else " : "",
                        software->remedy);
}

static struct pg_error *create_agent(struct software *software)
{
    if (software->setting.options->without_agent)
        return pg_error_new(PG_ERROR_USAGE, "the agent is turned off\nallow the agent");
    return pg_agent_create(&software->setting, &software->agent);
}

static struct pg_error *choose_mechanisms(struct software *software)
{
    struct pg_mechanism_setting *setting = &software->setting;
    PG_CLEANUP(delete_error) struct pg_error *obstacle = setting->workload->is_command ? create_agent(software) : NULL;
    if (software->agent && !obstacle && pg_agent_reaches_command(software->agent)) {
        setting->is_taken = is_agent_thread;
        setting->taker = software->agent;
    }
    PG_CLEANUP(delete_error) struct pg_error *refusal = pg_ticks_create(setting, &software->mechanism);
    if (refusal)
        return do_without_ticks(software, refusal, obstacle);
    if (!setting->is_taken) {
        pg_agent_destroy(software->agent);
        software->agent = NULL;
    }
    software->method =
        pg_format(software->agent ? "using an agent in the program, and the kernel's ticks where it cannot go"
                                  : "using the kernel's ticks");
    struct pg_mechanism *ticks = software->mechanism;
    return pg_workers_create(&ticks->sources, setting->options->stacks, ticks->take_tick, ticks, &software->workers);
}

static struct pg_error *prepare(struct software *software)
{
    const struct pg_mechanism_setting *setting = &software->setting;
    PG_EACH (pid, &setting->workload->pids)
        PG_TRY(setting->workload->is_selection ? NULL : pg_tracing_check(*pid, setting->workload->is_command));
    PG_TRY(check_emulator());
    pg_raise_file_limit();
    pg_online_cpus(&software->cpus);
    pg_pace_init(&software->pace, setting->options);
    PG_TRY(choose_mechanisms(software));
    software->sampler.method = software->method;
    software->sampler.attr.type = PERF_TYPE_SOFTWARE;
    software->sampler.attr.config = PERF_COUNT_SW_TASK_CLOCK;
    software->sampler.attr.sample_type |= PERF_SAMPLE_PERIOD;
    software->sampler.attr.sample_freq = software->pace.frequency;
    return NULL;
}

struct pg_error *pg_software_create(const struct pg_record_options *options, struct pg_workload *workload,
                                    struct pg_data_file *file, struct pg_sampler **ret)
{
    struct software *software = pg_alloc(1, sizeof *software);
    software->began = pg_now() - pg_clock_read(CLOCK_PROCESS_CPUTIME_ID);
    software->sampler = (struct pg_sampler){.attr = pg_data_file_layout(options->stacks),
                                            .descriptor = -1,
                                            .start = start,
                                            .work = work,
                                            .release = release,
                                            .cost = cost,
                                            .warn = warn,
                                            .finish = finish,
                                            .destroy = destroy};
    software->setting =
        (struct pg_mechanism_setting){options, workload, file, &software->pace, .cpus = &software->cpus};
    struct pg_error *error = prepare(software);
    if (error)
        destroy(&software->sampler);
    else
        *ret = &software->sampler;
    return error;
}
