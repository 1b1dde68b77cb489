#include "optimize/project.h"

#include "base/quote.h"
#include "optimize/server.h"

void pg_show_profgen_command(const struct pg_workshop *workshop, const char *const *words)
{
    PG_AUTO_FREE pg_buffer line = {0};
    pg_buffer_text(&line, "profgen ");
    pg_buffer_shell_words(&line, words + 1);
    pg_vec_push(&line, '\0');
    workshop->observer.command(workshop->observer.context, line.items);
}

struct pg_error *pg_run_workload(const struct pg_workshop *workshop, const char *command, pg_buffer *errors,
                                 struct pg_timed_run *ret)
{
    const struct pg_project *project = workshop->project;
    PG_AUTO_FREE char *what = pg_format("the workload (%s)", command);
    if (!project->serve)
        return pg_time_command(workshop->jobs, command, what, errors, ret);
    PG_CLEANUP(pg_server_deinit) struct pg_server server = {.wait_seconds = project->serve_wait_seconds,
                                                            .job.argv = PG_SHELL_ARGV(project->serve)};
    PG_TRY(pg_server_start(workshop->jobs, &server));
    return pg_server_stop(&server, pg_time_command(workshop->jobs, command, what, errors, ret));
}
