/* Joins the exact counts of rare code, which a recording may hold, with its samples.
 *
 * A counted function loses the ranges and branches that the recording sampled in it, and gets its counts in their
 * place, so nothing is counted twice. Samples count in events (see counters/periods.h), so each count is multiplied by
 * the events that the samples would have added for one execution. With a period of 100,000 and 31 ranges in a sample:
 *
 *                  ran            samples    events          in samples    in executions
 *     hot loop     1,000,000,000   10,000    31,000,000,000     310,000    1,000,000,000
 *     rare code              300     none             9,300           0              300
 *
 * Dividing by the mean period would round the rare code away. So the counters of every binary get periods by which the
 * profile's counts come out as executions, or as a fraction of them if the compilers' 32 bits could not hold those. */
#pragma once

#include "collect/tracked.h"
#include "counters/rare_counts.h"

/* Takes the counts of all recordings, after pg_tracked_list_finish. It changes nothing unless one of the binaries has
 * counts. */
struct pg_error *pg_rare_join(struct pg_tracked_list *list, const pg_rare_counts *counts);
