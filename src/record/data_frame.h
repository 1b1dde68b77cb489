/* What perf.data holds around its records: the header in front, and the feature sections behind. */
#pragma once

#include <linux/perf_event.h>

#include "os/output.h"

/* Where the first record goes. */
size_t pg_data_frame_header_size(void);

/* Completes and publishes a draft that holds room for the header and then records. `build_ids` is the body of that
 * section. `failure` is the errno value with which writing the records failed, or 0.
 *
 * If the disk is full, the newest records make room for the rest of the file. It is published all the same, *samples
 * becomes the number that it keeps, and the error says so. */
struct pg_error *pg_data_frame_finish(struct pg_draft *draft, const struct perf_event_attr *attr,
                                      struct pg_str build_ids, int failure, uint64_t *samples);
