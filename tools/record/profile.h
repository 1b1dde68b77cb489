/* The conversion that `profgen record --profile` ends with. */
#pragma once

#include "arguments.h"

/* Completes the conversion's settings before the recording, and refuses what is sure to fail after it. `programs` are
 * those that are recorded, and must outlive the arguments' use. */
struct pg_error *profile_prepare(struct record_arguments *arguments, struct pg_paths programs);

/* Converts the finished recording. It shows any error itself, says that the recording is kept, and returns false. */
bool profile_make(const struct record_arguments *arguments);
