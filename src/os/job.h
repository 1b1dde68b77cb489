/* Running the user's commands: builds, workloads and servers.
 *
 * A job runs in a session of its own and reads from /dev/null, so it cannot wait for a terminal. What it prints is kept
 * in temporary files. Jobs can run only between pg_jobs_begin and pg_jobs_end, in a process with one thread. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "os/signals.h"

struct pg_jobs {
    sigset_t blocked;
    struct pg_saved_signals saved_signals;

    bool shows_output; /* jobs print to our own standard output and error, and nothing is kept */

    /* If set, this is called before each job starts, and about once a second while one is waited for. */
    void (*on_tick)(void *context);
    void *context;
};

/* Blocks SIGINT, SIGQUIT, SIGTERM and SIGHUP. When one arrives, the job that is waited for gets it too, and
 * every wait fails from then on. The caller can thus restore its files before pg_jobs_end lets the signal through. */
void pg_jobs_begin(struct pg_jobs *jobs);
void pg_jobs_end(struct pg_jobs *jobs);

/* An error if such a signal has arrived. */
struct pg_error *pg_jobs_check_interrupt(const struct pg_jobs *jobs);

/* Set the first members, and leave the rest zero. The strings are borrowed. */
struct pg_job {
    const char *const *argv;        /* ends in NULL */
    const char *const *environment; /* NULL, or NAME=VALUE strings that replace inherited ones, ending in NULL */
    bool separates_errors;          /* keep standard error apart from standard output */

    pid_t pid; /* 0 once the job has ended */
    FILE *output, *errors;
    int status; /* as waitpid gives it */
    double started, seconds;
};

/* The argv with which the shell runs a command line. It lasts until the end of the enclosing block. */
#define PG_SHELL_ARGV(command) ((const char *const[]){"/bin/sh", "-c", command, NULL})

struct pg_error *pg_job_start(const struct pg_jobs *jobs, struct pg_job *job);

/* Does not wait. */
bool pg_job_has_ended(struct pg_job *job);

/* Starts the job and waits for it. Unless its status is 0, the result is that of pg_job_failure. */
struct pg_error *pg_job_run(const struct pg_jobs *jobs, struct pg_job *job, const char *what);

/* For a job that has ended: "WHAT ended with status N", followed by the end of what it printed. */
struct pg_error *pg_job_failure(const struct pg_job *job, const char *what);

/* Appends the end of what the job has printed, without the last line break. */
void pg_job_put_output(const struct pg_job *job, pg_buffer *out);

/* The same for standard error alone, if the job keeps it apart. */
void pg_job_put_errors(const struct pg_job *job, pg_buffer *out);

/* A hash of all that the job has written to standard output. */
uint64_t pg_job_output_hash(const struct pg_job *job);

/* Kills the job if it still runs. */
void pg_job_deinit(struct pg_job *job);
