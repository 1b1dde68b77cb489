/* A user's project as its commands describe it, and running its workload. */
#pragma once

#include "base/warnings.h"
#include "optimize/build.h"
#include "optimize/compare/compare.h"

/* Each command is a line for the shell. */
struct pg_project {
    const char *build;
    const char *run;  /* the workload to train on */
    const char *test; /* the workload to time; may be the same */

    const char *serve;         /* NULL, or a server that the workloads are a load for */
    double serve_wait_seconds; /* the longest wait for it to listen */
};

/* Lets the caller show what happens. */
struct pg_step_observer {
    void *context;
    void (*step)(void *context, const char *title);

    /* A command of the current step, as a line for the shell. */
    void (*command)(void *context, const char *line);
    void (*note)(void *context, const char *text);
};

/* What all steps of an optimisation work with. */
struct pg_workshop {
    const struct pg_jobs *jobs;
    const struct pg_project *project;
    struct pg_step_observer observer;
    const char *profgen; /* the path of the profgen command, which does some of the steps */
    pg_warnings *warnings;
};

/* Tells the observer a command. The words end in NULL, and the first is shown as "profgen". */
void pg_show_profgen_command(const struct pg_workshop *workshop, const char *const *words);

/* Times one of the project's workloads. A server is started for it and stopped again, outside the measured time.
 * `errors` is as for pg_time_command. */
struct pg_error *pg_run_workload(const struct pg_workshop *workshop, const char *command, pg_buffer *errors,
                                 struct pg_timed_run *ret);
