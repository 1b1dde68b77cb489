/* Keeps the binaries that a recording fits, since the next build replaces them. They wait in the temporary directory,
 * where no build can clean them away, and go to NAME.binaries/ beside NAME.perf.data at the end. */
#pragma once

#include "convert/request.h"
#include "optimize/state.h"

/* Copies the binaries, shows the equivalent command, and appends the paths that they will have to `ret`. */
struct pg_error *pg_keep_binaries(const struct pg_optimize_state *state, const char *recording,
                                  struct pg_paths binaries, pg_words *ret);

/* Puts the copies beside their recordings, in place of those of an earlier run. */
struct pg_error *pg_publish_kept_binaries(const struct pg_optimize_state *state);
