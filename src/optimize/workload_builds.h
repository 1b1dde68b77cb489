/* Workloads that compile the program that they run, as 'make check' and 'cargo bench' do.
 *
 * Such a workload counts as a part of the build, and runs once at the end of each build to get that build's flags. If
 * it compiles in every run, and not just when something is out of date, then each of its runs gets the flags. */
#pragma once

#include "optimize/state.h"

/* Call these around a run of the workload with the baseline. If the run links a program and starts it, the run's calls
 * are added to the baseline's build. A workload for which that happens twice compiles in every run. */
struct pg_error *pg_watch_workload_begin(struct pg_optimize_state *state);
struct pg_error *pg_watch_workload_end(struct pg_optimize_state *state, struct pg_known_workload *workload);
