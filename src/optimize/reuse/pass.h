/* Brings the project up to date with one set of flags. */
#pragma once

#include "optimize/reuse/state.h"

uint64_t pg_pass_key(const struct pg_reuse_state *state, const struct pg_pass *pass);

/* Runs the command so that it makes again whatever was compiled with other flags, or without profgen. The history gets
 * what it made, after a failure too. */
struct pg_error *pg_run_pass(struct pg_reuse_state *state, struct pg_pass pass);
