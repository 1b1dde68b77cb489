#include "os/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/phases.h"
#include "os/cleanup.h"
#include "os/command.h"
#include "os/procfs.h"

enum { SHOWN_BYTES = 32 << 10, PATIENCE_SECONDS = 5, BACKGROUND_SECONDS = 10, POLL_MICROSECONDS = 10000 };

/* Whether the signal can be blocked, and ends a process by default. */
static bool is_ending_signal(int number)
{
    static const int others[] = {SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGCHLD, SIGURG, SIGWINCH};
    for (size_t i = 0; i < PG_LENGTH(others); i++)
        if (number == others[i])
            return false;
    return true;
}

void pg_jobs_begin(struct pg_jobs *jobs)
{
    signal(SIGCHLD, SIG_DFL); /* for the jobs to inherit, since build tools wait for their own children */
    sigemptyset(&jobs->blocked);
    sigaddset(&jobs->blocked, SIGCHLD);
    for (int number = 1; number <= SIGRTMAX; number++)
        if (is_ending_signal(number) && !pg_signal_is_ignored(number))
            sigaddset(&jobs->blocked, number);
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
    for (int number = 1; number <= SIGRTMAX; number++)
        if (number != SIGCHLD && sigismember(&jobs->blocked, number) > 0 && sigismember(&pending, number) > 0)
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
    job->supervision = job->is_supervised ? pg_supervision_create() : NULL;
    if (job->is_supervised && !job->supervision)
        return pg_error_system(errno, "run", job->argv[0]);

    PG_CLEANUP(pg_command_deinit) struct pg_command command = {0};
    PG_TRY(pg_command_prepare(&command, &(struct pg_command_options){.argv = job->argv,
                                                                     .environment = job->environment,
                                                                     .signals = &jobs->saved_signals,
                                                                     .detached = true,
                                                                     .output = job->output,
                                                                     .errors = job->errors ?: job->output,
                                                                     .supervision = job->supervision}));
    if (job->before_start)
        PG_TRY(job->before_start(job->context, command.pid));
    job->pid = command.pid;
    job->started = pg_seconds_now();
    return pg_command_start(&command);
}

bool pg_job_has_ended(struct pg_job *job)
{
    if (!job->pid || waitpid(job->pid, &job->status, WNOHANG) == 0)
        return !job->pid;
    job->seconds = pg_seconds_now() - job->started;
    job->pid = 0;
    if (job->supervision && !job->status) {
        job->status = job->supervision->command_status;
        job->seconds = job->supervision->ended - job->supervision->started;
    }
    return true;
}

int pg_job_last_failure(const struct pg_job *job)
{
    return job->status ?: job->supervision->last_status;
}

/* Signals all of the job's processes but its supervisor, and returns whether any is running. The job's first process
 * has not been waited for, so its id is still its own. */
static bool signal_processes(const struct pg_job *job, int number)
{
    bool has_members = pg_subtree_signal((struct pg_subtree){.root = job->pid}, number);
    if (!job->supervision)
        kill(job->pid, number);
    return has_members || !pg_process_has_ended(job->pid);
}

static void signal_until_ended(const struct pg_job *job, int number)
{
    for (double end = pg_seconds_now() + (double)PATIENCE_SECONDS;
         signal_processes(job, number) && pg_seconds_now() < end;)
        usleep(POLL_MICROSECONDS);
}

/* A process that runs as another user cannot be killed, so the wait for it is limited. */
static void kill_job(struct pg_job *job)
{
    signal_until_ended(job, SIGKILL);
    if (!pg_job_has_ended(job) && job->supervision && kill(job->pid, SIGKILL) == 0)
        waitpid(job->pid, &job->status, 0);
    job->pid = 0;
}

/* make deletes a half-written target when it gets the signal, so the job is given time before it is killed. */
static void stop(struct pg_job *job, int number)
{
    signal_processes(job, number == SIGINT || number == SIGQUIT || number == SIGHUP ? number : SIGTERM);
    signal_until_ended(job, 0);
    kill_job(job);
}

static bool read_status(pid_t pid, void *status)
{
    return pg_thread_status_read(pid, pid, status);
}

/* Returns an error if the job should not be waited for any longer. */
static struct pg_error *check_overdue(struct pg_job *job, const char *what)
{
    double now = pg_seconds_now();
    if (job->server && pg_job_has_ended(job->server) && pg_job_last_failure(job->server) &&
        now - job->server->supervision->ended > (double)PATIENCE_SECONDS)
        return pg_error_new(PG_ERROR_SYSTEM, "%s did not end after its server had failed", what);
    if (!job->supervision || !job->supervision->command_has_ended)
        return NULL;
    job->status = job->supervision->command_status;
    if (job->status && !job->ignores_failure)
        return pg_job_failure(job, what);
    struct pg_thread_status left;
    if (now - job->supervision->command_ended < (double)BACKGROUND_SECONDS ||
        !pg_subtree_visit((struct pg_subtree){.root = job->pid}, read_status, &left))
        return NULL;
    return pg_error_new(PG_ERROR_USAGE,
                        "%s left %s running in the background for more than %d s, and it was stopped\n"
                        "end the command with 'wait', or start a daemon beforehand; /bin/sh may read '&>' as '&'",
                        what, left.name, BACKGROUND_SECONDS);
}

static struct pg_error *wait_for(const struct pg_jobs *jobs, struct pg_job *job, const char *what)
{
    while (!pg_job_has_ended(job)) {
        int number = sigtimedwait(&jobs->blocked, NULL, &(struct timespec){.tv_sec = 1});
        if (number > 0 && number != SIGCHLD) {
            stop(job, number);
            raise(number);
        } else if (number < 0) {
            if (jobs->on_tick)
                jobs->on_tick(jobs->context);
            struct pg_error *error = check_overdue(job, what);
            if (error) {
                stop(job, SIGTERM);
                return error;
            }
        }
    }
    return pg_jobs_check_interrupt(jobs);
}

struct pg_error *pg_job_run(const struct pg_jobs *jobs, struct pg_job *job, const char *what)
{
    PG_TRY(pg_job_start(jobs, job));
    PG_TRY(wait_for(jobs, job, what));
    return job->status && !job->ignores_failure ? pg_job_failure(job, what) : NULL;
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
    if (job->pid)
        kill_job(job);
    pg_supervision_destroy(job->supervision);
    pg_fclose(&job->output);
    pg_fclose(&job->errors);
    *job = (struct pg_job){0};
}
