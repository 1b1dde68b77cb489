/* Records the workload, and converts the recording. */
#pragma once

#include "convert/conversion.h"
#include "optimize/state.h"

/* The remedy, for a message, if a workload such as 'make check' builds the programs that it runs. */
#define PG_ADVICE_TO_BUILD_TESTS                                                                                       \
    "let the build make it; with automake, 'make check TESTS=' builds the tests and runs none"

/* Records the training workloads, or the server while they run. */
struct pg_error *pg_training_record(struct pg_optimize_state *state, const char *recording, bool with_stacks);

/* Runs the training again, and adds the counts of its rare code to its recording. If that cannot be done, it warns, and
 * the recording keeps only its samples. */
struct pg_error *pg_training_count_rare_code(const struct pg_optimize_state *state);

/* Records this many runs of one test, to a temporary file. */
struct pg_error *pg_record_test(const struct pg_optimize_state *state, const char *recording, const char *command,
                                uint64_t rounds);

/* Writes the profile of the sampled binaries that the last build made, and lists those binaries in the result. */
struct pg_error *pg_training_make_profile(struct pg_optimize_state *state);

/* A request to convert the recording to one file. The pointer `recording` must outlive the request. */
struct pg_request pg_training_request(const struct pg_optimize_state *state, const char *const *recording,
                                      const char *output);

/* Converts, keeps the binaries, shows the equivalent command, moves the warnings to the result, and writes the files.
 */
struct pg_error *pg_training_convert(const struct pg_optimize_state *state, const struct pg_request *request,
                                     struct pg_conversion *conversion);
