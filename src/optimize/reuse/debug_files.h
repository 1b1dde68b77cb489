/* Keeps a debug file for each binary of a build, so that samples of the release can be converted however the project
 * strips it. Both functions do nothing unless the request names a directory. */
#pragma once

#include "optimize/reuse/state.h"

/* Call this before BOLT's output is stripped. */
struct pg_error *pg_keep_bolt_output(struct pg_reuse_state *state, const struct pg_built_file *product,
                                     const char *output);

/* Writes DIRECTORY/.build-id/XX/REST.debug, which is the whole binary with its symbols and debug information. */
struct pg_error *pg_save_debug_files(struct pg_reuse_state *state);
