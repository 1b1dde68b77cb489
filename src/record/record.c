#include "record/record.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "base/lock.h"
#include "os/cleanup.h"
#include "record/hardware/hardware.h"
#include "record/idle.h"

struct pg_recorder {
    struct pg_record_options options;
    struct pg_saved_signals saved_signals;
    int signal_fd; /* delivers struct signalfd_siginfo, and does not block */
    struct pg_workload workload;
    struct pg_data_file file;
    struct pg_sampler *sampler;
    struct pg_error *fallback;          /* why the hardware sampler could not be used */
    struct pg_convergence *convergence; /* NULL unless the recording ends when it is stable */
    PG_VEC(char *) programs;
    bool interrupted;
};

/* Signals arrive through a descriptor, so that none can end the recorder before it has written its file. Linux queues a
 * blocked signal even if its action is to ignore it. */
static struct pg_error *take_signals(struct pg_recorder *recorder)
{
    sigset_t taken;
    sigfillset(&taken);
    sigdelset(&taken, SIGCONT);
    pg_signals_block(&taken, &recorder->saved_signals);
    recorder->signal_fd = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    return recorder->signal_fd < 0 ? pg_error_system(errno, "create", "a signal descriptor") : NULL;
}

/* Drops the unread signals, since they asked to end a recording that is over. It may be called twice. */
static void restore_signals(struct pg_recorder *recorder)
{
    for (struct signalfd_siginfo late; recorder->signal_fd >= 0 && read(recorder->signal_fd, &late, sizeof late) > 0;)
        continue;
    pg_close(&recorder->signal_fd);
    pg_signals_restore(&recorder->saved_signals);
}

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

/* NSpid lists the process's ids from the namespace of /proc inwards, so there it has only one. */
static struct pg_error *check_proc(void)
{
    PG_AUTO_FREE pg_buffer scratch = {0};
    char target[16] = "";
    bool is_own = readlink("/proc/self", target, sizeof target - 1) > 0 && strtol(target, NULL, 10) == getpid();
    struct pg_str ids = pg_proc_field(getpid(), "NSpid", &scratch);
    if (is_own && !(ids.size && memchr(ids.data, '\t', ids.size)))
        return NULL;
    return pg_error_new(PG_ERROR_SYSTEM, "/proc is missing, or belongs to another pid namespace than profgen's\n"
                                         "mount this namespace's own, as unshare --mount-proc does");
}

static struct pg_error *prepare(struct pg_recorder *recorder)
{
    const struct pg_record_options *options = &recorder->options;
    struct pg_workload *workload = &recorder->workload;
    PG_TRY(take_signals(recorder));
    PG_TRY(check_proc());
    for (size_t i = 0; i < options->pid_count; i++)
        PG_TRY(pg_workload_add_process(workload, options->pids[i]));
    if (options->command)
        PG_TRY(pg_workload_add_command(workload, options->command, &recorder->saved_signals));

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
    restore_signals(recorder);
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
    const struct pg_command *command = &recorder->workload.command;
    return command->pid && !command->is_waiting && !command->has_ended;
}

/* A signal that the terminal or the command sent to the process group has already reached the command. */
static bool is_meant_for_command(const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    if (info->ssi_code > 0)
        return info->ssi_signo == SIGHUP && getsid(0) == getpid(); /* a hang-up goes only to the session's leader */
    return sender == getpid() ? info->ssi_signo == SIGTERM : !pg_process_is_descendant(sender);
}

/* Stops this process as the job-control signal does, and returns when the process is continued. */
static void suspend(struct pg_recorder *recorder, int number)
{
    if (recorder->sampler)
        recorder->sampler->release(recorder->sampler);
    raise(number);
    pg_signal_set_blocked(number, false);
    pg_signal_set_blocked(number, true);
}

static void handle_signal(struct pg_recorder *recorder, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (number == SIGCHLD)
        return;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU) {
        if (!pg_signal_is_ignored(number))
            suspend(recorder, number);
    } else if (has_running_command(recorder)) {
        /* Ignored signals are passed on too, since the command may have installed a handler. */
        if (is_meant_for_command(info))
            kill(recorder->workload.command.pid, number);
    } else if (number == SIGINT || !pg_signal_is_ignored(number)) {
        /* A shell starts the background jobs of a script with SIGINT ignored, and scripts still send it to end them. */
        recorder->interrupted = true;
    }
}

/* Returns early if a signal arrives or the sampler has work. */
static void sleep_until(struct pg_recorder *recorder, uint64_t time)
{
    uint64_t now = pg_now(), left = time > now ? time - now : 0;
    struct timespec timeout = {(time_t)(left / PG_SECOND), (long)(left % PG_SECOND)};
    struct pollfd sources[] = {{recorder->signal_fd, POLLIN, 0},
                               {recorder->sampler ? recorder->sampler->descriptor : -1, POLLIN, 0}};
    ppoll(sources, PG_LENGTH(sources), &timeout, NULL);
    for (struct signalfd_siginfo info; sources[0].revents && read(sources[0].fd, &info, sizeof info) > 0;)
        handle_signal(recorder, &info);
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
    while (!recorder->interrupted && !recorder->file.failure && !is_stable(recorder)) {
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
        restore_signals(recorder);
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
