/* Counts the code that a recording has sampled too thinly, in a second run of the recorded command.
 *
 * Code that runs a few hundred times gets no samples, and a compiler then takes it for cold. So the steps are:
 *
 *  1. A build for sampling links one small object into each program and library. Their code is otherwise as it was.
 *  2. The first run is sampled as usual. Its recording shows which functions are thin (thin.h).
 *  3. In the second run, the linked object patches those functions as the binary is loaded (plan.h, shared.h). They
 *     count in memory that all threads and processes share. Hot code is not patched, so the run is hardly slower.
 *  4. The counts are appended to the recording, and a conversion joins them with the samples (collect/rare_join.h). */
#pragma once

#include "base/buffer.h"
#include "base/warnings.h"

/* Whether this host can count. */
bool pg_rare_is_available(void);

/* Appends the flag with which a compiler makes a binary countable. The host must be able to count. */
struct pg_error *pg_rare_put_link_flag(pg_buffer *out);

/* Whether the file is a binary that was linked with that flag. */
bool pg_rare_is_countable(const char *path);

struct pg_rare_run;

/* Plans the counting for a recording, which must outlive the run. It holds the samples of `repeats` runs like the one
 * that will be counted. Destroy *ret even if this fails. */
struct pg_error *pg_rare_run_create(const char *recording, uint64_t repeats, struct pg_rare_run **ret);

/* Accepts NULL. Processes that are still running go on counting, to no effect. */
void pg_rare_run_destroy(struct pg_rare_run *run);
PG_DEFINE_POINTER_CLEANUP(struct pg_rare_run, pg_rare_run_destroy)

/* Sets the variable of the environment by which the commands that this process starts are counted. */
struct pg_error *pg_rare_run_export(const struct pg_rare_run *run);

/* Stores the counts so far in the recording, in place of any earlier ones, and warns of what went uncounted. *ret gets
 * the number of counted functions that have run. */
struct pg_error *pg_rare_run_finish(struct pg_rare_run *run, size_t *ret, pg_warnings *warnings);

/* Leaves the recording with its samples alone. */
struct pg_error *pg_rare_remove_counts(const char *recording);
