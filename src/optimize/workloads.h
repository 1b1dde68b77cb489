/* Runs the project's workloads: to learn what the baseline does, to verify a later build, and to time both. */
#pragma once

#include "optimize/state.h"

/* Runs a command once, for its wall time. A server is started for it and stopped again, outside the measured time. */
struct pg_error *pg_run_workload(const struct pg_optimize_state *state, const char *command, struct pg_timed_run *ret);

/* Runs each workload twice with the baseline, to learn its time and whether its output varies. Then it runs the
 * request's `verify`. */
struct pg_error *pg_try_workloads(struct pg_optimize_state *state);

/* An error unless the build in the tree runs each workload as the baseline does. */
struct pg_error *pg_verify_workloads(struct pg_optimize_state *state);

/* The same, and the build must also pass the request's `verify`. */
struct pg_error *pg_verify_build(struct pg_optimize_state *state);

/* Times the build in the tree against the one in the stash. `why_no_turns` must be NULL. If it is set afterwards, the
 * call has still succeeded, but the comparison means nothing. */
struct pg_error *pg_time_in_turns(struct pg_optimize_state *state, struct pg_stash *before, const char *command,
                                  struct pg_comparison *ret);

/* Runs a test once with the stash's build in the place of the tree's. It is an error if the run goes wrong, and also if
 * the builds cannot take turns, which sets `why_no_turns`. */
struct pg_error *pg_time_stashed(struct pg_optimize_state *state, struct pg_stash *build, const char *command,
                                 struct pg_timed_run *ret);

/* Times the build in the tree against the baseline, and fills in the comparison of each test in the result. It is an
 * error if a run goes wrong. */
struct pg_error *pg_time_tests(struct pg_optimize_state *state);
