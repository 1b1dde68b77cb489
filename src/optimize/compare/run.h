/* One measured run of a command line. */
#pragma once

#include "base/warnings.h"
#include "optimize/compare/meter.h"

/* What all runs of a comparison share. */
struct pg_run_options {
    enum pg_metric metric;
    bool uses_cachegrind;           /* from pg_meter_choose_counter */
    const char *prepare;            /* NULL, or a line for the shell that runs first and is not measured */
    bool ignores_failure;           /* any exit status of the command is accepted */
    const char *const *environment; /* as for a job, of the preparation and the command */
};

struct pg_run_request {
    const char *command; /* a line for the shell */
    const char *what;    /* names the command in errors */

    /* NULL, or a server that is started for the command and stopped afterwards. The wall time is then the command's,
     * and the other metrics measure the server. */
    const char *serve;
    double serve_wait_seconds;
    pg_warnings *warnings; /* needed only with a server */

    pg_buffer *errors; /* unless NULL, gets the end of the command's standard error */

    /* Unless NULL, this is called with the file that holds the command's standard output. */
    void (*on_output)(void *context, FILE *output);
    void *context;
};

struct pg_timed_run {
    double cost;          /* in the unit of the metric */
    uint64_t output_hash; /* of the standard output */
    int status;           /* as waitpid gives it */
    double seconds;       /* the wall time, whatever the metric */
    bool used_background; /* some process went on after the command itself had ended */
};

/* The run lasts until the last process that the command started has ended. It is an error if one goes on for long after
 * the command itself. */
struct pg_error *pg_time_command(const struct pg_jobs *jobs, const struct pg_run_options *options,
                                 const struct pg_run_request *request, struct pg_timed_run *ret);

/* Runs the options' `prepare` command, if there is one. What that leaves in the background is left alone. */
struct pg_error *pg_prepare_run(const struct pg_jobs *jobs, const struct pg_run_options *options);
