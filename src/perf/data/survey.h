/* The first pass over perf.data: cuts the files into chunks of whole records, and copies out the few records that
 * describe events and processes. */
#pragma once

#include "perf/data/files.h"

/* Fills in the members of each file that the survey finds. They are the same at any number of threads. */
struct pg_error *pg_data_survey(struct pg_data_files *files, const struct pg_recording_options *options);

/* Removes the first record from `rest`, which starts as a file's `notable`, and says near which byte of the file it is
 * stored. False at the end. */
bool pg_data_notable_cut(struct pg_str *rest, struct pg_data_record *ret, uint64_t *ret_offset);
