/* The first pass over perf.data: cuts the files into chunks of whole records, and copies out the few records that
 * describe events and processes. */
#pragma once

#include "perf/data/files.h"

/* Finds the plain records of each file, and leaves its stream ready to read the rest. This and the next function give
 * the same results at any number of threads. */
struct pg_error *pg_data_survey_plain(struct pg_data_files *files, const struct pg_recording_options *options);

/* Then surveys the streams of the first `count` files, and leaves them ready to be read again. */
struct pg_error *pg_data_survey_streams(struct pg_data_files *files, size_t count,
                                        const struct pg_recording_options *options);

/* Removes the first record from `rest`, which starts as a file's `notable`, and says near which byte of the file it is
 * stored. False at the end. */
bool pg_data_notable_cut(struct pg_str *rest, struct pg_data_record *ret, uint64_t *ret_offset);
