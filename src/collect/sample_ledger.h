/* The account of the samples of each binary.
 *
 * A sample is outside every binary that it does not touch. To count that without visiting each binary for each sample,
 * a thread tallies its samples by the set of tracked entries that took them. Few such sets occur. */
#pragma once

#include "base/threads.h"
#include "collect/tracked.h"

/* One thread's tally. A zeroed tally is empty. */
struct pg_takers {
    PG_OWN_CACHE_LINES;
    struct pg_trie sets; /* sequences of indexes into the tracked list */
    pg_u64s samples;     /* by set */
};

static inline void pg_takers_count(struct pg_takers *takers, uint32_t set, uint64_t repeats)
{
    pg_vec_extend(&takers->samples, (size_t)set + 1);
    pg_count_add(&takers->samples.items[set], repeats);
}

void pg_takers_deinit(struct pg_takers *takers);

/* `given` is the number of samples that the readers handed over, and `withheld` has those that they did not. */
uint64_t pg_samples_read(uint64_t given, const struct pg_recording_stats *withheld);

/* For a binary's own entry in a finished list. `takers` has one tally for each thread. */
struct pg_ledger pg_sample_ledger(const struct pg_tracked_list *list, const struct pg_tracked *own,
                                  const struct pg_takers *takers, uint64_t given,
                                  const struct pg_recording_stats *withheld);
