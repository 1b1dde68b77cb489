#include "os/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/phases.h"
#include "os/cleanup.h"
#include "os/command.h"

enum { SHOWN_BYTES = 32 << 10, PATIENCE_SECONDS = 5 };

static const int ending_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

void pg_jobs_begin(struct pg_jobs *jobs)
{
    signal(SIGCHLD, SIG_DFL); /* for the jobs to inherit, since build tools wait for their own children */
    sigemptyset(&jobs->blocked);
    sigaddset(&jobs->blocked, SIGCHLD);
    for (size_t i = 0; i < PG_LENGTH(ending_signals); i++)
        if (!pg_signal_is_ignored(ending_signals[i]))
            sigaddset(&jobs->blocked, ending_signals[i]);
    pg_signals_block(&jobs->blocked, &jobs->saved_signals);
}

void pg_jobs_end(struct pg_jobs *jobs)
{
    pg_signals_restore(&jobs->saved_signals);
}

struct pg_error *pg_jobs_check_interrupt(const struct pg_jobs *jobs)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < PG_LENGTH(ending_signals); i++)
        if (sigismember(&jobs->blocked, ending_signals[i]) && sigismember(&pending, ending_signals[i]))
            return pg_error_new(PG_ERROR_SYSTEM, "interrupted");
    return NULL;
}

static struct pg_error *open_capture(FILE **ret)
{
    *ret = tmpfile();
    if (!*ret)
        return pg_error_system(errno, "create", "a temporary file");
    fcntl(fileno(*ret), F_SETFD, FD_CLOEXEC);
    return NULL;
}

struct pg_error *pg_job_start(const struct pg_jobs *jobs, struct pg_job *job)
{
    PG_TRY(pg_jobs_check_interrupt(jobs));
    if (jobs->on_tick)
        jobs->on_tick(jobs->context);
    if (!jobs->shows_output)
        PG_TRY(open_capture(&job->output));
    if (job->output && job->separates_errors)
        PG_TRY(open_capture(&job->errors));

    PG_CLEANUP(pg_command_deinit) struct pg_command command = {0};
    PG_TRY(pg_command_prepare(&command, &(struct pg_command_options){.argv = job->argv,
                                                                     .environment = job->environment,
                                                                     .signals = &jobs->saved_signals,
                                                                     .detached = true,
                                                                     .output = job->output,
                                                                     .errors = job->errors ?: job->output}));
    job->pid = command.pid;
    job->started = pg_seconds_now();
    return pg_command_start(&command);
}

bool pg_job_has_ended(struct pg_job *job)
{
    if (job->pid && waitpid(job->pid, &job->status, WNOHANG) != 0) {
        job->seconds = pg_seconds_now() - job->started;
        job->pid = 0;
    }
    return !job->pid;
}

/* make deletes a half-written target when it gets the signal, so the job is given time before it is killed. */
static void pass_on(struct pg_job *job, int number)
{
    kill(-job->pid, number);
    for (double end = pg_seconds_now() + (double)PATIENCE_SECONDS; !pg_job_has_ended(job) && pg_seconds_now() < end;)
        usleep(10000);
}

static struct pg_error *wait_for(const struct pg_jobs *jobs, struct pg_job *job)
{
    while (!pg_job_has_ended(job)) {
        int number = sigtimedwait(&jobs->blocked, NULL, &(struct timespec){.tv_sec = 1});
        if (number < 0 && jobs->on_tick) {
            jobs->on_tick(jobs->context);
        } else if (number > 0 && number != SIGCHLD) {
            pass_on(job, number);
            raise(number);
            break;
        }
    }
    return pg_jobs_check_interrupt(jobs);
}

struct pg_error *pg_job_run(const struct pg_jobs *jobs, struct pg_job *job, const char *what)
{
    PG_TRY(pg_job_start(jobs, job));
    PG_TRY(wait_for(jobs, job));
    return job->status ? pg_job_failure(job, what) : NULL;
}

static void put_end_of(FILE *file, pg_buffer *out)
{
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0 || !status.st_size)
        return;
    if (out->count)
        pg_vec_push(out, '\n');
    if (status.st_size > SHOWN_BYTES)
        pg_buffer_text(out, "[the start is left out] ");
    pg_vec_reserve(out, out->count + SHOWN_BYTES);
    ssize_t size = pread(fileno(file), out->items + out->count, SHOWN_BYTES, PG_MAX(status.st_size - SHOWN_BYTES, 0));

    /* A NUL would end the message, and tabs are common in a build's output. */
    for (; size > 0; size--, out->count++)
        if (out->items[out->count] == '\0' || out->items[out->count] == '\t')
            out->items[out->count] = ' ';
    while (out->count && pg_vec_last(out) == '\n')
        out->count--;
}

void pg_job_put_output(const struct pg_job *job, pg_buffer *out)
{
    put_end_of(job->output, out);
    put_end_of(job->errors, out);
}

void pg_job_put_errors(const struct pg_job *job, pg_buffer *out)
{
    put_end_of(job->errors, out);
}

struct pg_error *pg_job_failure(const struct pg_job *job, const char *what)
{
    PG_AUTO_FREE pg_buffer message = {0};
    if (WIFSIGNALED(job->status))
        pg_buffer_printf(&message, "%s was ended by signal %d (%s)", what, WTERMSIG(job->status),
                         strsignal(WTERMSIG(job->status)));
    else
        pg_buffer_printf(&message, "%s ended with status %d", what, WEXITSTATUS(job->status));
    pg_job_put_output(job, &message);
    return pg_error_new(PG_ERROR_SYSTEM, "%.*s", PG_STR_ARGS(pg_buffer_str(&message)));
}

uint64_t pg_job_output_hash(const struct pg_job *job)
{
    char block[1 << 16];
    uint64_t hash = 0;
    ssize_t size;
    for (off_t at = 0; (size = pread(fileno(job->output), block, sizeof block, at)) > 0; at += size)
        hash = hash * 0x9e3779b97f4a7c15 + pg_str_hash((struct pg_str){block, (size_t)size});
    return hash;
}

void pg_job_deinit(struct pg_job *job)
{
    /* A job that runs as another user cannot be killed, and waiting for it might never end. */
    if (job->pid) {
        kill(-job->pid, SIGKILL);
        waitpid(job->pid, NULL, kill(job->pid, SIGKILL) == 0 ? 0 : WNOHANG);
    }
    pg_fclose(&job->output);
    pg_fclose(&job->errors);
    *job = (struct pg_job){0};
}
