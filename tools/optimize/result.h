/* Prints the result of `optimize`. */
#pragma once

#include "../compare/timing.h"
#include "optimize/request.h"

/* For a run that ended without an error. */
void put_result_text(pg_buffer *out, const struct pg_optimize_request *request, const struct pg_optimize_result *result,
                     const struct timing_settings *settings);

/* `error` is that of the run, or NULL. */
void put_result_json(pg_buffer *out, const struct pg_optimize_request *request, const struct pg_optimize_result *result,
                     const struct timing_settings *settings, const struct pg_error *error);
