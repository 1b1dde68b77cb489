/* Finds out early whether the workloads can be sampled here. */
#pragma once

#include "optimize/state.h"

/* Before the first build: makes a trial recording, which also chooses the sampler, and refuses training workloads that
 * all run in an emulator. */
struct pg_error *pg_try_sampling(struct pg_optimize_state *state);

/* After the baseline is stashed: an error if all its binaries are for another architecture. */
struct pg_error *pg_refuse_cross_build(const struct pg_optimize_state *state);

/* Whether each program that the shell's line starts is a known emulator, whose samples would not be the project's. */
bool pg_command_is_emulated(const char *line);
