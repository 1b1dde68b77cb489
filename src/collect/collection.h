/* Counts the samples of any number of recordings against any number of binaries, in one pass.
 *
 * Add all binaries, read all recordings, then finish. The result is in `tracked`, and is the same at any number of
 * threads. After an error, a collection can only be checked for changes and released. */
#pragma once

#include <stdatomic.h>

#include "collect/contributions.h"
#include "collect/mappings.h"
#include "collect/sample_ledger.h"
#include "collect/sampled_files.h"
#include "counters/rare_counts.h"

struct pg_collection {
    struct pg_collection_options options;
    struct pg_tracked_list tracked;
    struct pg_recorded_files files;

    char *inputs;                    /* names the recordings in messages */
    struct pg_recording_stats stats; /* of all recordings together */
    _Atomic(uint64_t) samples;       /* those with branches, of the chosen event and processes */
    bool reads_addresses;            /* in place of branches */
    bool has_only_short_stacks;      /* in one of the recordings, no branch stack has two whole entries */
    atomic_bool seen_stacks, seen_no_stacks;
    atomic_bool offsets_seen; /* call stacks came as offsets into unnamed files */

    pg_rare_counts rare_counts; /* of all recordings */

    pg_contributors contributors;
    PG_VEC(struct pg_takers) takers; /* by thread */

    PG_VEC(char *) prefixes; /* the build id of each given binary, in hexadecimal */
    uint64_t access_samples; /* those in the recordings of data accesses */

    PG_VEC(const struct pg_arch *) stated_architectures; /* of the recordings whose headers name a known one */

    /* With all_binaries only: a tally for each thread, and once the collection is finished, their sum. */
    struct pg_file_tally *file_tallies;
    pg_sampled_files sampled_files;
};

/* The collection may not move afterwards. */
void pg_collection_init(struct pg_collection *collection, const struct pg_collection_options *options);

/* Accepts a zeroed collection. */
void pg_collection_deinit(struct pg_collection *collection);

/* Opens the binary, and makes it the last of `tracked`. */
struct pg_error *pg_collection_add_binary(struct pg_collection *collection, const char *path);

/* "-" is standard input. Damage that leaves the other samples usable gives a warning. */
struct pg_error *pg_collection_read(struct pg_collection *collection, const char *path, pg_warnings *warnings);

/* Reads a recording of data accesses, after all the others. */
struct pg_error *pg_collection_read_accesses(struct pg_collection *collection, const char *path, pg_warnings *warnings);

/* Gives each tracked binary its stats and its counters. A binary without samples is no error here; see diagnosis.h. */
struct pg_error *pg_collection_finish(struct pg_collection *collection);

/* Applies pg_binary_check_intact to every binary. Call it before you use a profile, or the error of making one. */
struct pg_error *pg_collection_check_intact(const struct pg_collection *collection, struct pg_error *error);

/* Whether the counters have calling contexts. */
static inline bool pg_collection_has_stacks(const struct pg_collection *collection)
{
    return collection->seen_stacks && !collection->options.ignore_stacks;
}
