#include "os/job.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/phases.h"

enum { SHOWN_BYTES = 32 << 10, PATIENCE_SECONDS = 5 };

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

void pg_jobs_begin(struct pg_jobs *jobs)
{
    /* While SIGCHLD is ignored, the kernel throws the status of children away. */
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&jobs->held);
    sigaddset(&jobs->held, SIGCHLD);
    for (size_t i = 0; i < PG_LENGTH(ending_signals); i++) {
        struct sigaction action;
        if (sigaction(ending_signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&jobs->held, ending_signals[i]);
    }
    sigprocmask(SIG_BLOCK, &jobs->held, &jobs->earlier_mask);
}

void pg_jobs_end(struct pg_jobs *jobs)
{
    sigprocmask(SIG_SETMASK, &jobs->earlier_mask, NULL);
}

struct pg_error *pg_jobs_check_interrupt(const struct pg_jobs *jobs)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < PG_LENGTH(ending_signals); i++)
        if (sigismember(&jobs->held, ending_signals[i]) && sigismember(&pending, ending_signals[i]))
            return pg_error_new(PG_ERROR_SYSTEM, "interrupted");
    return NULL;
}

static bool is_replaced(const char *variable, const char *const *settings)
{
    size_t name_and_sign = strcspn(variable, "=") + 1;
    for (; settings && *settings; settings++)
        if (strncmp(variable, *settings, name_and_sign) == 0)
            return true;
    return false;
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
    PG_AUTO_FREE pg_words environment = {0};
    for (char **variable = environ; *variable; variable++)
        if (!is_replaced(*variable, job->settings))
            pg_vec_push(&environment, *variable);
    for (const char *const *setting = job->settings; setting && *setting; setting++)
        pg_vec_push(&environment, *setting);
    pg_vec_push(&environment, NULL);
    if (!jobs->shows_output)
        PG_TRY(open_capture(&job->output));
    if (job->output && job->separates_errors)
        PG_TRY(open_capture(&job->errors));

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &jobs->earlier_mask);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int failure = posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (job->output && !failure)
        failure = posix_spawn_file_actions_adddup2(&files, fileno(job->output), STDOUT_FILENO);
    if (job->output && !failure)
        failure = posix_spawn_file_actions_adddup2(&files, fileno(job->errors ?: job->output), STDERR_FILENO);
    job->started = pg_seconds_now();
    if (!failure)
        failure = posix_spawnp(&job->pid, job->words[0], &files, &attributes, (char *const *)job->words,
                               (char *const *)environment.items);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return failure ? pg_error_system(failure, "run", job->words[0]) : NULL;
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
        int number = sigtimedwait(&jobs->held, NULL, &(struct timespec){.tv_sec = 1});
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
    struct stat facts;
    if (!file || fstat(fileno(file), &facts) != 0 || !facts.st_size)
        return;
    if (out->count)
        pg_vec_push(out, '\n');
    if (facts.st_size > SHOWN_BYTES)
        pg_buffer_text(out, "[the start is left out] ");
    pg_vec_reserve(out, out->count + SHOWN_BYTES);
    ssize_t size = pread(fileno(file), out->items + out->count, SHOWN_BYTES, PG_MAX(facts.st_size - SHOWN_BYTES, 0));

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
    if (job->pid) {
        kill(-job->pid, SIGKILL);
        waitpid(job->pid, NULL, 0);
    }
    if (job->output)
        fclose(job->output);
    if (job->errors)
        fclose(job->errors);
    *job = (struct pg_job){0};
}
