#include "record/record.h"

#include "base/lock.h"
#include "record/hardware/hardware.h"
#include "record/idle.h"
#include "record/relay.h"

struct pg_recorder {
    struct pg_record_options options;
    struct pg_relay relay;
    struct pg_workload workload;
    struct pg_data_file file;
    struct pg_sampler *sampler;
    struct pg_error *fallback;          /* why the hardware sampler could not be used */
    struct pg_convergence *convergence; /* NULL unless the recording ends when it is stable */
    PG_VEC(char *) programs;
};

static void drop_sampler(struct pg_recorder *recorder)
{
    if (recorder->sampler)
        recorder->sampler->destroy(recorder->sampler);
    recorder->sampler = NULL;
}

static struct pg_error *create_sampler(struct pg_recorder *recorder)
{
    const struct pg_record_options *options = &recorder->options;
    if (options->sampler == PG_SAMPLER_NONE) {
        recorder->sampler = pg_idle_sampler_create(&recorder->workload);
        return NULL;
    }
    if (options->sampler != PG_SAMPLER_SOFTWARE) {
        struct pg_error *error = pg_hardware_create(options, &recorder->workload, &recorder->file, &recorder->sampler);
        if (!error || options->sampler == PG_SAMPLER_HARDWARE || options->event)
            return error;
        recorder->fallback = error;
        drop_sampler(recorder);
    }
    return pg_software_create(options, &recorder->workload, &recorder->file, &recorder->sampler);
}

/* The workers of a server all run one program, which is listed once. */
static void add_program(struct pg_recorder *recorder, pid_t pid)
{
    pg_vec_reserve(&recorder->programs, recorder->programs.count + 1);
    char *path = pg_workload_executable(&recorder->workload, pid);
    PG_EACH (known, &recorder->programs)
        if (strcmp(*known, path) == 0) {
            free(path);
            return;
        }
    pg_vec_push(&recorder->programs, path);
}

static struct pg_error *prepare(struct pg_recorder *recorder)
{
    const struct pg_record_options *options = &recorder->options;
    struct pg_workload *workload = &recorder->workload;
    PG_TRY(pg_relay_begin(&recorder->relay));
    PG_TRY(pg_workload_check_proc());
    for (size_t i = 0; i < options->pid_count; i++)
        PG_TRY(pg_workload_add_process(workload, options->pids[i]));
    if (options->command)
        PG_TRY(pg_workload_add_command(workload, options->command, &recorder->relay.saved));

    /* Without a limit, a daemon that a build or a script happens to start would keep the recording going for ever. */
    workload->follows_orphans = options->duration > 0 || options->until_stable.goal > 0;
    PG_EACH (pid, &workload->pids)
        add_program(recorder, *pid);
    PG_TRY(pg_data_file_init(&recorder->file, options->output));
    if (options->until_stable.goal > 0)
        recorder->file.convergence = recorder->convergence = pg_convergence_create(options->until_stable);
    PG_TRY(create_sampler(recorder));
    if (recorder->convergence)
        pg_convergence_set_event(recorder->convergence, &recorder->sampler->attr);
    return NULL;
}

static void destroy_variable(struct pg_recorder **recorder)
{
    pg_recorder_destroy(*recorder);
}

struct pg_error *pg_recorder_create(const struct pg_record_options *options, struct pg_recorder **ret)
{
    PG_CLEANUP(destroy_variable) struct pg_recorder *recorder = pg_alloc(1, sizeof *recorder);
    recorder->options = *options;
    PG_TRY(prepare(recorder));
    *ret = recorder;
    recorder = NULL;
    return NULL;
}

void pg_recorder_destroy(struct pg_recorder *recorder)
{
    if (!recorder)
        return;
    drop_sampler(recorder);
    pg_data_file_deinit(&recorder->file);
    pg_workload_deinit(&recorder->workload);
    pg_error_destroy(recorder->fallback);
    pg_relay_end(&recorder->relay);
    pg_convergence_destroy(recorder->convergence);
    PG_EACH (path, &recorder->programs)
        free(*path);
    free((void *)recorder->programs.items);
    free(recorder);
}

const char *pg_recorder_software_method(const struct pg_recorder *recorder)
{
    return recorder->sampler->method;
}

const char *pg_recorder_fallback_reason(const struct pg_recorder *recorder)
{
    return recorder->fallback ? pg_error_message(recorder->fallback) : NULL;
}

size_t pg_recorder_programs(const struct pg_recorder *recorder, const char *const **ret)
{
    *ret = (const char *const *)recorder->programs.items;
    return recorder->programs.count;
}

static bool has_running_command(const struct pg_recorder *recorder)
{
    return pg_command_is_running(&recorder->workload.command);
}

static void sleep_until(struct pg_recorder *recorder, uint64_t time)
{
    pg_relay_sleep(&recorder->relay, &recorder->workload.command, recorder->sampler, time);
}

static uint64_t time_after(double seconds)
{
    return pg_now() + (uint64_t)(PG_MIN(seconds, 1e9) * (double)PG_SECOND);
}

static bool is_stable(struct pg_recorder *recorder)
{
    PG_HOLD_LOCK(&recorder->file.lock); /* the sampler's threads update the agreement */
    return recorder->convergence &&
           pg_convergence_agreement(recorder->convergence) >= recorder->options.until_stable.goal;
}

/* Lets the sampler work until the time `end`. Returns false if the recording must end before that. */
static bool work_until(struct pg_recorder *recorder, uint64_t end)
{
    while (!recorder->relay.is_interrupted && !recorder->file.failure && !is_stable(recorder)) {
        if (pg_now() >= end)
            return true;
        uint64_t next = recorder->sampler->work(recorder->sampler);
        if (pg_workload_has_ended(&recorder->workload))
            break;
        sleep_until(recorder, PG_MIN(next, end));
    }
    return false;
}

static struct pg_error *sample(struct pg_recorder *recorder, pg_warnings *warnings)
{
    const struct pg_record_options *options = &recorder->options;
    bool is_delayed = options->delay > 0;
    if (!is_delayed)
        recorder->sampler->start(recorder->sampler);
    PG_TRY(pg_command_start(&recorder->workload.command));
    if (is_delayed) {
        if (!work_until(recorder, time_after(options->delay))) {
            pg_warn_hinted(warnings, PG_HINT_SHORTER_DELAY, "the recording ended before its delay of %g s was over",
                           options->delay);
            return NULL;
        }
        recorder->sampler->start(recorder->sampler);
    }
    work_until(recorder, options->duration > 0 ? time_after(options->duration) : UINT64_MAX);
    return NULL;
}

struct pg_error *pg_recorder_run(struct pg_recorder *recorder, struct pg_record_stats *ret)
{
    struct pg_sampler *sampler = recorder->sampler;
    PG_TRY(sample(recorder, &ret->warnings));
    sampler->release(sampler);
    sampler->finish(sampler, ret);
    struct perf_event_attr attr = sampler->attr;
    drop_sampler(recorder);
    struct pg_error *error = pg_data_file_finish(&recorder->file, &attr);
    ret->samples = recorder->file.samples;
    ret->lost = recorder->file.lost;
    ret->recorder_seconds = pg_seconds(pg_clock_read(CLOCK_PROCESS_CPUTIME_ID));
    ret->agreement = recorder->convergence ? pg_convergence_agreement(recorder->convergence) : 0;
    pg_workload_warn(&recorder->workload, &ret->warnings);
    return error;
}

void pg_recorder_return_signals(struct pg_recorder *recorder)
{
    if (has_running_command(recorder))
        pg_signal_set_blocked(SIGBUS, false); /* os/mapped_file.c must handle it */
    else
        pg_relay_end(&recorder->relay);
}

int pg_recorder_wait(struct pg_recorder *recorder)
{
    while (has_running_command(recorder)) {
        pg_workload_reap(&recorder->workload);
        if (has_running_command(recorder))
            sleep_until(recorder, pg_now() + PG_SECOND);
    }
    return recorder->workload.command.status;
}
