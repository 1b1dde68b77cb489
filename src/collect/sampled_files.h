/* Where the samples of the recordings fell, whether or not a profile can be made of that file. */
#pragma once

#include "perf/recording.h"

struct pg_collection;

struct pg_sampled_file {
    const char *path; /* as recorded, or "[unknown]" for addresses outside every mapping; owned by the collection */
    uint64_t samples; /* whose newest branch leads into it */
    bool has_debug_info;
};

typedef PG_VEC(struct pg_sampled_file) pg_sampled_files;

/* One thread's numbers of samples. */
struct pg_file_tally {
    pg_u64s by_target, by_file; /* the second is for code of no target, with 0 for an unknown file */
};

void pg_file_tally_add(struct pg_file_tally *tally, const struct pg_batch *batch);
void pg_file_tally_deinit(struct pg_file_tally *tally);

/* Fills the collection's `sampled_files` from its tallies, with the most sampled first. */
void pg_sampled_files_list(struct pg_collection *collection);
