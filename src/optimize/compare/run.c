#include "optimize/compare/run.h"

#include <sys/wait.h>

#include "optimize/server.h"

struct pg_error *pg_prepare_run(const struct pg_jobs *jobs, const struct pg_run_options *options)
{
    if (!options->prepare)
        return NULL;
    PG_AUTO_FREE char *what = pg_format("the preparation (%s)", options->prepare);
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = PG_SHELL_ARGV(options->prepare),
                                                   .environment = options->environment};
    return pg_job_run(jobs, &job, what);
}

struct pg_error *pg_time_command(const struct pg_jobs *jobs, const struct pg_run_options *options,
                                 const struct pg_run_request *request, struct pg_timed_run *ret)
{
    PG_TRY(pg_prepare_run(jobs, options));
    PG_CLEANUP(pg_meter_deinit) struct pg_meter meter = {.metric = options->metric,
                                                         .uses_cachegrind = options->uses_cachegrind};
    PG_CLEANUP(pg_server_deinit) struct pg_server server = {.wait_seconds = request->serve_wait_seconds,
                                                            .warnings = request->warnings,
                                                            .job.argv = PG_SHELL_ARGV(request->serve)};
    PG_CLEANUP(pg_job_deinit) struct pg_job job = {.argv = PG_SHELL_ARGV(request->command),
                                                   .environment = options->environment,
                                                   .separates_errors = true,
                                                   .ignores_failure = options->ignores_failure,
                                                   .is_supervised = true};
    struct pg_job *measured = request->serve && options->metric != PG_METRIC_WALL ? &server.job : &job;
    PG_TRY(pg_meter_attach(&meter, measured));
    struct pg_error *error =
        request->serve ? pg_server_run_load(jobs, &server, &job, request->what) : pg_job_run(jobs, &job, request->what);

    /* If valgrind itself is what failed, only its log says why. */
    *ret = (struct pg_timed_run){.status = job.status, .seconds = job.seconds};
    if (error && !(meter.directory && !measured->pid && measured->status == W_EXITCODE(1, 0)))
        return error;
    PG_TRY(pg_error_first(pg_meter_read(&meter, measured, &ret->cost), error));
    ret->output_hash = pg_job_output_hash(&job);
    ret->used_background = job.supervision->ended > job.supervision->command_ended;
    if (request->errors)
        pg_job_put_errors(&job, request->errors);
    if (request->on_output)
        request->on_output(request->context, job.output);
    return NULL;
}
