/* Recording taken branches to a perf.data file, with the CPU's branch records or without them.
 *
 * Call pg_recorder_create, pg_recorder_run, pg_recorder_wait and pg_recorder_destroy in this order, while the program
 * has no other thread. In between, the recorder takes over the signals and the children of the calling process. */
#pragma once

#include "record/options.h"

struct pg_recorder;

/* Does everything that can fail for a reason known beforehand. The command does not run yet. */
struct pg_error *pg_recorder_create(const struct pg_record_options *options, struct pg_recorder **ret);

/* Accepts NULL. A command that has started is left running. */
void pg_recorder_destroy(struct pg_recorder *recorder);

/* Before pg_recorder_run: how the software sampler works here and what would improve on that, or NULL if it is not in
 * use. */
const char *pg_recorder_software_method(const struct pg_recorder *recorder);

/* Why the automatic choice fell on the software sampler, or NULL. */
const char *pg_recorder_fallback_reason(const struct pg_recorder *recorder);

/* Returns the number of sampled programs, and points *ret at their paths. That of a command may be a script's. */
size_t pg_recorder_programs(const struct pg_recorder *recorder, const char *const **ret);

/* Starts the command and records until the workload ends, a limit in the options is reached, or a signal arrives that
 * there is no command to pass on to. Then it lets go of all threads and writes the file. A command may still be running
 * afterwards. *ret starts zeroed, and holds the figures even if the file could not be written. */
struct pg_error *pg_recorder_run(struct pg_recorder *recorder, struct pg_record_stats *ret);

/* Call this after the recording and before other long work, such as a conversion. Signals then act as usual again,
 * unless the command is still running: those that are meant for it wait until pg_recorder_wait passes them on. */
void pg_recorder_return_signals(struct pg_recorder *recorder);

/* Waits for the command while passing signals on to it, and returns its wait status, or 0 if there is no command. */
int pg_recorder_wait(struct pg_recorder *recorder);
