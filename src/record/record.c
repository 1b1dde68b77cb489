#include "record/record.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "record/hardware/event.h"
#include "record/sampler.h"

struct pg_recorder {
    struct pg_record_options options;
    struct pg_workload workload;
    struct pg_data_file file;
    struct pg_sampler *sampler;
    struct pg_error *fallback;
    char *executable;
    struct pg_inherited_signals inherited;
    int signals;
    bool interrupted;
};

static bool is_ignored(int number)
{
    struct sigaction action;
    return number == SIGWINCH || number == SIGURG || number == SIGCONT ||
           (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN);
}

/* Signals arrive through a descriptor, so that none can end us while a thread is held. */
static struct pg_error *take_signals(struct pg_recorder *recorder)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &recorder->inherited.child_action);
    sigset_t taken;
    sigfillset(&taken);
    for (int number = 1; number < NSIG; number++)
        if (is_ignored(number))
            sigdelset(&taken, number);
    sigprocmask(SIG_BLOCK, &taken, &recorder->inherited.mask);
    recorder->signals = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC);
    return recorder->signals < 0 ? pg_error_system(errno, "create", "a signal descriptor") : NULL;
}

static struct pg_error *create_hardware(struct pg_recorder *recorder)
{
    struct perf_event_attr attr;
    PG_TRY(pg_event_attr(&recorder->options, &attr));
    return pg_hardware_create(&attr, &recorder->workload, &recorder->file, &recorder->sampler);
}

static struct pg_error *prepare(struct pg_recorder *recorder)
{
    const struct pg_record_options *options = &recorder->options;
    PG_TRY(take_signals(recorder));
    PG_TRY(options->command ? pg_workload_add_command(&recorder->workload, options->command, &recorder->inherited)
                            : pg_workload_add_process(&recorder->workload, options->pid));
    recorder->executable = pg_workload_executable(&recorder->workload, recorder->workload.pids.items[0]);
    PG_TRY(pg_data_file_init(&recorder->file, options->output));
    if (options->sampler == PG_SAMPLER_HARDWARE || options->event)
        return create_hardware(recorder);
    if (options->sampler == PG_SAMPLER_AUTO && !(recorder->fallback = create_hardware(recorder)))
        return NULL;
    return pg_software_create(options, &recorder->workload, &recorder->file, &recorder->sampler);
}

struct pg_error *pg_recorder_create(const struct pg_record_options *options, struct pg_recorder **ret)
{
    struct pg_recorder *recorder = pg_alloc(1, sizeof *recorder);
    recorder->options = *options;
    struct pg_error *error = prepare(recorder);
    if (error)
        pg_recorder_destroy(recorder);
    else
        *ret = recorder;
    return error;
}

static void drop_sampler(struct pg_recorder *recorder)
{
    if (recorder->sampler)
        recorder->sampler->destroy(recorder->sampler);
    recorder->sampler = NULL;
}

void pg_recorder_destroy(struct pg_recorder *recorder)
{
    if (!recorder)
        return;
    drop_sampler(recorder);
    pg_data_file_deinit(&recorder->file);
    pg_workload_deinit(&recorder->workload);
    pg_error_destroy(recorder->fallback);
    if (recorder->signals >= 0) {
        for (struct signalfd_siginfo late; read(recorder->signals, &late, sizeof late) > 0;)
            continue; /* it asked to end a recording that is over */
        close(recorder->signals);
    }
    sigaction(SIGCHLD, &recorder->inherited.child_action, NULL);
    sigprocmask(SIG_SETMASK, &recorder->inherited.mask, NULL);
    free(recorder->executable);
    free(recorder);
}

const char *pg_recorder_fallback_reason(const struct pg_recorder *recorder)
{
    return recorder->fallback ? pg_error_message(recorder->fallback) : NULL;
}

const char *pg_recorder_binary(const struct pg_recorder *recorder)
{
    return recorder->executable;
}

static void suspend(struct pg_recorder *recorder, int number)
{
    if (recorder->sampler)
        recorder->sampler->release(recorder->sampler);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static bool is_descendant(pid_t pid)
{
    PG_AUTO_FREE pg_buffer scratch = {0};
    struct pg_thread_status status = {.parent = pid};
    while (status.parent > 0 && pg_thread_status_read(status.parent, status.parent, &scratch, &status))
        if (status.parent == getpid())
            return true;
    return false;
}

/* The command has already had what the terminal, or it itself, sent to the process group. */
static bool is_meant_for_command(const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    if (info->ssi_code > 0)
        return info->ssi_signo == SIGHUP && getsid(0) == getpid(); /* a hang-up goes only to the session's leader */
    return sender == getpid() ? info->ssi_signo == SIGTERM : !is_descendant(sender);
}

static void handle_signal(struct pg_recorder *recorder, const struct signalfd_siginfo *info)
{
    int number = (int)info->ssi_signo;
    if (number == SIGCHLD)
        return;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        suspend(recorder, number);
    else if (!recorder->workload.is_command)
        recorder->interrupted = true;
    else if (!recorder->workload.command.has_ended && is_meant_for_command(info))
        kill(recorder->workload.command.pid, number);
}

static void sleep_until(struct pg_recorder *recorder, uint64_t time)
{
    uint64_t now = pg_now(), left = time > now ? time - now : 0;
    struct timespec timeout = {(time_t)(left / PG_SECOND), (long)(left % PG_SECOND)};
    struct pollfd sources[] = {{recorder->signals, POLLIN, 0},
                               {recorder->sampler ? recorder->sampler->descriptor : -1, POLLIN, 0}};
    ppoll(sources, PG_LENGTH(sources), &timeout, NULL);
    for (struct signalfd_siginfo info; sources[0].revents && read(recorder->signals, &info, sizeof info) > 0;)
        handle_signal(recorder, &info);
}

struct pg_error *pg_recorder_run(struct pg_recorder *recorder, struct pg_record_stats *ret)
{
    struct pg_sampler *sampler = recorder->sampler;
    PG_TRY(pg_command_start(&recorder->workload.command));
    double duration = recorder->options.duration;
    uint64_t end = duration > 0 ? pg_now() + (uint64_t)(PG_MIN(duration, 1e9) * (double)PG_SECOND) : UINT64_MAX;
    while (!recorder->interrupted && !recorder->file.failure && pg_now() < end) {
        uint64_t next = sampler->work(sampler);
        if (pg_workload_has_ended(&recorder->workload))
            break;
        sleep_until(recorder, PG_MIN(next, end));
    }
    sampler->release(sampler);
    *ret = (struct pg_record_stats){0};
    sampler->finish(sampler, ret);
    struct perf_event_attr attr = sampler->attr;
    drop_sampler(recorder);
    struct pg_error *error = pg_data_file_finish(&recorder->file, &attr);
    ret->samples = recorder->file.samples;
    ret->lost = recorder->file.lost;
    ret->recorder_seconds = pg_seconds(pg_own_cpu_time());
    return error;
}

int pg_recorder_wait(struct pg_recorder *recorder)
{
    struct pg_workload *workload = &recorder->workload;
    while (workload->is_command && (pg_workload_reap(workload), !workload->command.has_ended))
        sleep_until(recorder, pg_now() + PG_SECOND);
    return workload->command.status;
}
